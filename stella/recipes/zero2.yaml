# For `accelerate launch --config_file`: DeepSpeed ZeRO-2 on one machine.
compute_environment: LOCAL_MACHINE
distributed_type: DEEPSPEED
num_machines: 1
num_processes: 8
mixed_precision: bf16
use_cpu: false
deepspeed_config:
  zero_stage: 2
  gradient_clipping: 1.0
  offload_optimizer_device: none
  offload_param_device: none
  zero3_init_flag: false
