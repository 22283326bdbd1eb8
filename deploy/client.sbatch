#!/usr/bin/env bash
# Runs popdask itself as a SLURM job, so that it outlives your login. Activate its environment,
# then give the arguments of `popdask run`, always with -o:
#
#   sbatch client.sbatch cats.str -o cats.zarr -k 1-10 --cluster slurm.toml   # workers as more jobs
#   sbatch -c 32 --mem 32G client.sbatch cats.str -o cats.zarr -k 1-10        # all on one node
#
# If the time runs out, submit the same line again: the run continues from its checkpoints.
#
#SBATCH --job-name=popdask
#SBATCH --cpus-per-task=1
#SBATCH --mem=4G
#SBATCH --time=1-00:00:00
#SBATCH --output=popdask-%j.log
#SBATCH --signal=B:TERM@60

# With exec the signal reaches popdask, which saves its packs and cancels its workers' jobs.
exec popdask run "$@"
