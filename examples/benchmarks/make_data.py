"""Add tibsid and sentence embeddings to the folder that SKLMULTI_DATA names.

python make_data.py tibsid CHECKOUT    of github.com/sciknoworg/tib-sid, at 9e6f2ea
python make_data.py embeddings         of cooking and clinc150; downloads a model
"""

import argparse
import json
from pathlib import Path

import numpy as np
from protocol import data_home, load_raw

TIBSID_PARTS = {"train": "train", "dev": "dev", "test": "test/gold-standard-testset"}
ENCODER = "Xenova/all-MiniLM-L6-v2"


def strings(value):
    """List the strings of a JSON-LD value."""
    if isinstance(value, list):
        return [string for item in value for string in strings(item)]
    if isinstance(value, dict):
        return strings(value.get("@value", value.get("@id")))
    return [] if value is None else [str(value)]


def tibsid(checkout):
    """Write each part's texts and subjects, and the names of those subjects."""
    folder = data_home() / "tibsid"
    folder.mkdir(exist_ok=True)
    for part, source in TIBSID_PARTS.items():
        texts, subjects, names = [], [], {}
        records = checkout / "library-records-dataset" / "data" / source
        for path in sorted(records.rglob("*.jsonld")):
            nodes = {
                node["@id"]: node for node in json.loads(path.read_bytes())["@graph"]
            }
            record = next(node for node in nodes.values() if "title" in node)
            texts.append(" ".join(strings([record["title"], record.get("abstract")])))
            subjects.append(strings(record.get("dcterms:subject")))
            for subject in subjects[-1]:
                names[subject] = " ".join(strings(nodes.get(subject, {}).get("sameAs")))
        content = {"texts": texts, "subjects": subjects, "names": names}
        (folder / f"{part}.json").write_text(json.dumps(content))
        print(f"tibsid {part}: {len(texts):,} records, {len(names):,} subjects")


def encode(texts, encoder=ENCODER, max_tokens=256):
    """Return mean-pooled sentence embeddings of unit length, in float32."""
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Padding, Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(hf_hub_download(encoder, "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = Truncation(max_tokens), Padding()
    tokenizer = tokenizer.compile()
    session = onnxruntime.InferenceSession(hf_hub_download(encoder, "onnx/model.onnx"))
    parts = []
    for start in range(0, len(texts), 64):
        batch = tokenizer.encode_batch(texts[start : start + 64])
        ids = np.array([text.ids for text in batch], np.int64)
        mask = np.array([text.attention_mask for text in batch], np.int64)
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        sums = (session.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1)
        parts.append(sums / np.linalg.norm(sums, axis=1, keepdims=True))
    return np.concatenate(parts).astype(np.float32)


def embeddings():
    folder = data_home() / "embeddings"
    folder.mkdir(exist_ok=True)
    for name in ("cooking", "clinc150"):
        data = load_raw(name)
        np.savez(folder / name, train=encode(data.X), test=encode(data.X_test))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("tibsid").add_argument("checkout", type=Path)
    commands.add_parser("embeddings")
    arguments = parser.parse_args()
    if arguments.command == "tibsid":
        tibsid(arguments.checkout)
    else:
        embeddings()


if __name__ == "__main__":
    main()
