"""How much longer commands take while another job holds one core."""

import subprocess
import sys
import tempfile
from pathlib import Path

from modeling_mil.sample import SAMPLE

from .history import traffic
from .measuring import measured


def main() -> None:
    mil, chat = str(Path(sys.executable).with_name("mil")), traffic("game chat")[["thread_id", "text"]]
    with tempfile.TemporaryDirectory() as folder:
        chat[:12_000].to_csv(file := f"{folder}/chat.csv", index=False)
        train = [mil, "train", "--train_file", str(SAMPLE / "train.jsonl"), "--num_train_epochs", "3"]

        def seconds(run: str) -> dict[str, float]:
            commands = {
                "`mil predict`": [mil, "predict", file],
                "`mil predict --backend torch`": [mil, "predict", file, "--backend", "torch"],
                "`mil train`": [*train, "--output_dir", f"{folder}/{run}"],
            }
            return {name: measured(command)[0] for name, command in commands.items()}

        measured([mil, "predict", str(SAMPLE / "test.jsonl")])  # compiles the starter
        quiet = seconds("quiet")
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as job:
            try:
                busy = seconds("busy")
            finally:
                job.kill()
    for name in quiet:
        print(f"| {name} | {quiet[name]:.0f} s | {busy[name]:.0f} s | {busy[name] / quiet[name]:.1f} |")


if __name__ == "__main__":
    main()
