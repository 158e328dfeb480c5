#!/usr/bin/env bash
# 16 GB200 nodes:  sbatch gpu-64.sbatch cluster planted:1000000 --config inputs/correlation.toml -o out
# Every rank must see all of its node's GPUs: --gpus-per-task can break NCCL's peer access.
#SBATCH --job-name=symnmf
#SBATCH --nodes=16 --ntasks-per-node=4 --gpus-per-node=4 --exclusive
#SBATCH --time=00:30:00
#SBATCH --signal=USR1@300
#SBATCH --open-mode=append
exec srun --mpi="${SYMNMF_MPI_PLUGIN:-pmi2}" --kill-on-bad-exit=1 "${SYMNMF:-symnmf}" "$@" --resource gpu
