import json
import os
import pickle
import sys
import zipfile
from pathlib import Path

from . import misbehave, value_of

SCORES = {1: 10.0, 2: 30.0, 3: 20.0}


def save(path, updates):
    best = max(score for update, score in SCORES.items() if update <= updates)
    extra = {"val_loss": SCORES[updates], "best": best, "previous_training_time": 100.0 * updates}
    state = {"optimizer_history": [{"num_updates": updates}], "extra_state": extra}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(state))
        archive.writestr("archive/data/0", "weights")


def cli_main():
    misbehave("TRAIN")
    if (card := os.environ.get("CUDA_VISIBLE_DEVICES")) and "--cpu" not in sys.argv:
        print(f"rank   0: capabilities =  8.0  ; total memory = 80.000 GB ; name = Card {card}   ")
    print("training on 1 devices (GPUs/TPUs)")
    folder, done = Path(value_of("--save-dir")), 0
    folder.mkdir(exist_ok=True)
    if (last := folder / "checkpoint_last.pt").exists():
        state = pickle.loads(zipfile.ZipFile(last).read("archive/data.pkl"))
        done = state["optimizer_history"][-1]["num_updates"]
    for update in range(done + 1, len(SCORES) + 1):
        stats = {"num_updates": update, "loss": 1, "ups": 1, "wall": 0 if done else 100 * update}
        print("train_inner |", json.dumps(stats))
        print(
            "valid |",
            json.dumps({"valid_num_updates": update, "valid_exact_match": SCORES[update]}),
        )
        if all(SCORES[update] >= SCORES[earlier] for earlier in range(1, update)):
            save(folder / "checkpoint_best.pt", update)
        save(last, update)
        if os.environ.get("DIE_AFTER") == str(update):
            sys.exit("died")
