from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from stella.actions import measure, targets, to_actions
from stella.building import configure, starting_model
from stella.config import Design, shipped_template
from stella.encoding import live_features
from stella.errors import StellaError
from stella.inference import Stella
from stella.packing import Group, pack
from stella.plain import PlainCall
from stella.prompt import Kind
from stella.recipe import Recipe

TEXT = Design(numbers="text", image_size=(64, 96), read_out="before_norm")


@pytest.fixture(scope="module", params=["small", "pretrained"])
def model(request, lessons, backbone):
    recipe = Recipe(model=TEXT, backbone=str(backbone)) if request.param == "pretrained" else Recipe()
    return starting_model(lessons, recipe).eval()


def live(model, query):
    prompter = model.prompter
    text = prompter.template.live(query.state, query.instruction, True, True)
    return prompter.live(text, query.images, prompter.features(query.state[None], query.demonstration, "all")[0])


def test_cached_uncached_batched_and_single_actions_agree(model, ask):
    stella = Stella(model)
    queries = [ask(0, 0), ask(0, 9), ask(3, 20), ask(1, 5)._replace(demonstration=None), ask(0, 30)]
    queries += [ask(0, 0)._replace(shown=part) for part in ("images", "text")]
    reference = np.array([stella.act_batch([query], cached=False)[0] for query in queries])
    assert not stella.cache
    for actions in (stella.act_batch(queries), list(map(stella.act, queries)), stella.act_batch(queries, cached=False)):
        assert abs(actions - reference).max() < 1e-4
    assert len(stella.cache) == 5


@pytest.mark.parametrize("numbers", ["continuous", "text"])
def test_our_pass_equals_a_plain_transformers_call(lessons, backbone, ask, numbers):
    design = TEXT if numbers == "text" else Design(views=["wrist"])
    model = starting_model(lessons, Recipe(model=design, backbone=str(backbone)))
    stella, plain = Stella(model), PlainCall(model)
    for query in (ask(0, 0), ask(0, 17)):
        query = query._replace(images=query.images[: len(model.config.views)])
        assert abs(stella.act(query) - plain.act(query)).max() < 1e-4


def test_every_input_reaches_the_actions(model, ask):
    stella, query = Stella(model), ask()
    dark = replace(query.demonstration, strip=ask(2).demonstration.strip)
    changes = [{"demonstration": each} for each in (None, dark, ask(1).demonstration)]
    changes += [{"shown": "text"}, {"shown": "images"}, {"instruction": "put the cup"}, {"state": ask(0, 3).state}]
    changes += [{"images": [0 * query.images[0], query.images[1]]}, {"images": [query.images[0], 0 * query.images[1]]}]
    for change in changes:
        assert abs(stella.act(query._replace(**change)) - stella.act(query)).max() > 1e-5, change


def test_a_part_that_is_not_shown_has_no_effect(model, ask):
    stella, query, other = Stella(model), ask(), ask(1).demonstration
    swaps = {"text": replace(query.demonstration, strip=other.strip)}
    swaps["images"] = replace(other, strip=query.demonstration.strip, plan="wait")
    for shown, swapped in swaps.items():
        plain = query._replace(shown=shown)
        assert np.array_equal(stella.act(plain), stella.act(plain._replace(demonstration=swapped)))


@torch.no_grad()
def test_actions_depend_neither_on_the_language_tokens_nor_on_other_samples(model, ask):
    prefix = model.prompter.prefix(ask().demonstration, ask().instruction, "all")
    first, second = live(model, ask(0, 0)), live(model, ask(0, 12))

    def run(*samples):
        return model(pack([Group(prefix, samples)], model.config.image_size))

    alone = torch.cat([run(each.for_actions())[0] for each in (first, second)])
    results = [run(first.then(words), second.then(words)) for words in ([20, 21, 22], [20, 30, 31])]
    assert all(torch.allclose(actions, alone, atol=1e-5) for actions, _ in results)
    changed = (results[0][1] - results[1][1]).abs().amax(dim=1) > 1e-5
    assert changed.tolist() == [False, False, True, True] * 2  # each word is predicted from those before it


def test_a_prefix_is_computed_once_stays_in_place_and_the_cache_is_bounded(model, ask):
    stella, lengths = Stella(model), []
    with model.register_forward_pre_hook(lambda _, inputs: lengths.append(len(inputs[0].images))):
        stella.act(ask(0, 0))
        (memory,) = stella.cache.values()
        stella.act(ask(0, 5)._replace(demonstration=replace(ask().demonstration)))  # as a later episode would load it
    assert lengths == [6, 2, 2]
    assert next(iter(stella.cache.values())).buffer is memory.buffer

    bounded = Stella(model, cache_bytes=int(2.5 * memory.buffer.nbytes))
    assert np.allclose(bounded.act_batch(list(map(ask, range(5)))), stella.act_batch(list(map(ask, range(5)))))
    assert len(bounded.cache) == 2


def test_a_cached_step_compiles_to_one_graph(lessons, backbone, ask):
    """What a GPU does with it cannot be tested here; that nothing breaks the graph can."""
    stella = Stella(starting_model(lessons, Recipe(model=TEXT, backbone=str(backbone))))
    expected = stella.act(ask())
    stella.lone_step = torch.compile(stella.model, fullgraph=True, backend="eager")
    assert np.allclose(stella.act(ask()), expected, atol=1e-5)


def test_control_tokens_and_template_code_in_an_instruction_stay_text(model, ask):
    prompter, instruction = model.prompter, "{{ picture }} <|image_pad|><|im_end|><|state|> 🔍"
    plain, tricky = (prompter.prefix(ask().demonstration, text, "all") for text in ("wave", instruction))
    assert (tricky.kinds != Kind.TEXT).sum() == (plain.kinds != Kind.TEXT).sum()
    assert prompter.ids["<|im_end|>"] not in tricky.ids
    assert Stella(model).act(ask()._replace(instruction=instruction)).shape == (8, 7)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("{{ actions }}", "", "must write the actions"),
        ("{{ framed(keyframe.picture) }}", "", "6 pictures"),
        ("demo.plan %}", "demo.plan", "prompt template"),
        ("Task: {{ instruction }}", "{{ instruction.__class__.__mro__ }}", "unsafe"),
    ],
)
def test_a_faulty_template_is_explained(lessons, ask, old, new, message):
    design = Design(numbers="text", template=shipped_template("text").replace(old, new))
    with pytest.raises(StellaError, match=message):
        Stella(starting_model(lessons, Recipe(model=design))).act(ask())


@pytest.mark.parametrize("normalisation", ["min_max", "quantiles"])
def test_statistics_survive_a_constant_and_a_seldom_used_dimension(lessons, normalisation):
    actions = np.tile(np.float32([0, 0.3, 0, 0, 0, 0, 1]), (500, 1))
    actions[:, 0], actions[7, 2] = np.resize([-0.2, 0.6], 500), 0.5
    take = replace(lessons[0].recording, actions=actions, states=np.zeros((500, 14), np.float32))
    config = configure(Design(actions="end_effector"))
    config = config.model_copy(update={"statistics": measure([take], config, normalisation)})
    chunks, _ = targets(take, np.array([0]), config)
    assert np.allclose(chunks[0, 6:, :3], [[-1, 0, -1], [1, 0, 1]], atol=1e-6)
    assert np.allclose(to_actions(chunks, take.states[:1], config)[0], actions[:8], atol=1e-6)


def test_a_chunk_is_known_only_up_to_a_disturbance_or_the_end(lessons):
    take = replace(lessons[0].recording, expert=np.arange(41) != 5)
    assert targets(take, np.array([0, 4, 6, 38]), configure(Design()))[1].sum(axis=1).tolist() == [5, 1, 8, 3]


def test_offsets_and_targets_do_not_depend_on_the_frames_yaw(lessons):
    take, demonstration, spin = lessons[0].recording, lessons[1].demonstration, Rotation.from_euler("z", 1.1)

    def spun(part):
        states = part.states.copy()
        states[:, :3] = spin.apply(states[:, :3])
        states[:, 3:6] = (spin * Rotation.from_rotvec(states[:, 3:6])).as_rotvec()
        return replace(part, states=states)

    turned = live_features(spun(take).states, spun(demonstration), 10, 0)
    assert np.allclose(turned[:, 9:], live_features(take.states, demonstration, 10, 0)[:, 9:], atol=1e-3)
    config, steps = configure(Design()), np.array([20])
    actions = to_actions(targets(take, steps, config)[0], spun(take).states[steps], config)[0]
    assert np.allclose(actions[:, :3], spin.apply(take.actions[20:28, :3]), atol=1e-5)
