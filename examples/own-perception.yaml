version: 1
detector: own_perception:BlueThings
verifier: own_perception:upright_too
