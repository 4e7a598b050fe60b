"""Kill a search in mid-run, resume it from its checkpoint, and compare with an unbroken run."""

import multiprocessing
import tempfile
from pathlib import Path

from sklearn.datasets import load_wine
from sklearn.tree import DecisionTreeClassifier

from skl_sls import SLS4CFFSelector


def search(checkpoint=None, callback=None):
    selector = SLS4CFFSelector(DecisionTreeClassifier(), max_evals=40, random_state=0)
    selector.set_params(checkpoint=checkpoint, callback=callback)
    return selector.fit(*load_wine(return_X_y=True, as_frame=True))


def search_and_signal(checkpoint, under_way):
    search(checkpoint, lambda progress: under_way.send(None) if progress.n_evals >= 20 else None)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        journal = Path(folder) / "wine.jsonl"
        receiver, sender = multiprocessing.Pipe(duplex=False)
        process = multiprocessing.Process(target=search_and_signal, args=(journal, sender))
        process.start()
        sender.close()
        receiver.recv()
        process.kill()
        process.join()
        print(f"Killed with {len(journal.read_bytes().splitlines())} lines in the journal.")

        for name, selector in (("Resumed", search(journal)), ("Unbroken", search())):
            print(f"{name}: {selector.unseen_score_:.4f} with {selector.get_feature_names_out()}")
