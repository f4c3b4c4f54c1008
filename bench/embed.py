"""Writes sentence embeddings of 8,000 newsgroup posts, for labels.py.

It needs onnxruntime, tokenizers 1 and huggingface_hub, and downloads all-MiniLM-L6-v2.
"""

from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

import common

MODEL = "Xenova/all-MiniLM-L6-v2"
N_POSTS, N_TOKENS = 8000, 64


def embeddings(texts):
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=N_TOKENS)
    encode = tokenizer.compile().encode
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = onnxruntime.InferenceSession(
        hf_hub_download(MODEL, "onnx/model_quantized.onnx"), options
    )
    for text in texts:
        ids = np.array([encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        mean = model.run(None, inputs)[0][0].mean(axis=0)
        yield mean / np.linalg.norm(mean)


if __name__ == "__main__":
    parser = common.parser(__doc__)
    parser.add_argument("output", type=Path, help="the .npz file to write")
    arguments = parser.parse_args()
    posts = pd.read_csv(arguments.data / "20newsgroups.csv.gz", keep_default_na=False)
    posts = posts.sample(N_POSTS, random_state=0)
    np.savez(arguments.output, X=list(embeddings(posts.text)), y=posts.label.to_numpy(str))
