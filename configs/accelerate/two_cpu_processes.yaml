# MULTI_GPU is the only type for which accelerate starts the processes itself: MULTI_CPU needs MPI.
# On a machine that has a GPU, also pass --use_cpu to the script.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
main_process_ip: 127.0.0.1
