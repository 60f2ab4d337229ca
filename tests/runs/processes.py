"""Real processes without their imports: each is forked from one server that has made them."""

import multiprocessing
import os
import signal
import socket
import sys
from functools import partial
from pathlib import Path

import torch

from omnisal.cli.main import main
from omnisal.losses.weighted import WeightedLoss
from omnisal.tasks.training import TrainingTask

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["omnisal.runs.app", "omnisal.runs.train", "torch._dynamo", "timm", "wandb"])


def start(*arguments, variables=None, prepare=None):
    """`omnisal ...` in a process that first calls `prepare`."""
    process = FORKS.Process(target=_command, args=(list(map(str, arguments)), variables or {}, prepare))
    process.start()
    return process


def _command(arguments, variables, prepare):
    os.environ.update(variables)
    torch.set_num_threads(1)
    if prepare:
        prepare()
    sys.argv = ["omnisal", *arguments]
    main()


def exit_codes(*processes):
    for process in processes:
        process.join(300)
        process.kill()
    return [process.exitcode for process in processes]


def run(*arguments, **options):
    return exit_codes(start(*arguments, **options))[0]


def meeting_point():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(server.getsockname()[1])}


def run_ranks(count, *arguments, prepare=None):
    """As a launcher would start them on one node."""
    where, arguments = meeting_point(), (*arguments, f"trainer.devices={count}")
    ranks = [start(*arguments, variables=where | {"LOCAL_RANK": str(n)}, prepare=prepare) for n in range(count)]
    return exit_codes(*ranks)


def record_training(folder):
    """Each rank saves its final state, and the loss terms of each map that it trained on in each epoch."""
    epochs, terms = [], WeightedLoss.terms
    on_epoch_start = TrainingTask.on_train_epoch_start

    def begin(task):
        epochs.append([])
        on_epoch_start(task)

    def recording(loss, *arguments):
        values = terms(loss, *arguments)
        epochs[-1].append({name: each.detach() for name, each in values.items()})
        return values

    def end(task):
        state = {name: each.detach() for name, each in task.named_parameters()} | {"sigmas": task.loss.sigmas}
        torch.save({"state": state, "epochs": epochs}, folder / f"rank{task.global_rank}.pt")

    TrainingTask.on_train_epoch_start, WeightedLoss.terms, TrainingTask.on_train_end = begin, recording, end


def signal_in_epoch(epoch, number=signal.SIGKILL):
    """After the epoch's second update."""

    def after_batch(task, output, batch, index):
        if (task.current_epoch, index) == (epoch, 1):
            os.kill(os.getpid(), number)

    TrainingTask.on_train_batch_end = after_batch


def kill_at_file(name, written):
    """Just after a file of this name is in place, or with half of it on disk."""
    replace = Path.replace

    def replacing(temporary, target):
        if target.name != name:
            return replace(temporary, target)
        if written:
            replace(temporary, target)
        else:
            os.truncate(temporary, temporary.stat().st_size // 2)
        os.kill(os.getpid(), signal.SIGKILL)

    Path.replace = replacing


def trace_only(mark):
    def backend(graph, inputs):
        mark.touch()
        return graph.forward

    torch.compile = partial(torch.compile, backend=backend)
