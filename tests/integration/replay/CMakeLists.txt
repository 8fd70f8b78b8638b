# Scenarios on real targets, through the built programs. One CTest entry a target.

holdfast_python_suites(replay CLASSES Command Local Ssh Docker Slurm Kubernetes
                       ENVIRONMENT "HOLDFAST_SIM=$<TARGET_FILE:holdfast-sim>"
                       SKIP_IF "[.] skipped [^\n]*can.*t run here")
