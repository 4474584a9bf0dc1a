"""Samples text from a language model, and prints it with the digest of every logit on the way.

Both are the same on every CPU and GPU. It needs transformers, which fetches the model.
"""

import argparse

import samebits.torch
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dtype", choices=("float32", "bfloat16"), default="float32")
    parser.add_argument("--tokens", type=int, default=40, help="how many to sample at most")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(options.model)
    prompt = tokenizer(options.prompt, return_tensors="pt").to(options.device)
    with samebits.torch.strict():
        # Loading computes some buffers, so it belongs inside the block too.
        model = AutoModelForCausalLM.from_pretrained(options.model, dtype=options.dtype)
        torch.manual_seed(options.seed)
        sampled = model.to(options.device).generate(
            **prompt,
            max_new_tokens=options.tokens,
            do_sample=True,
            top_p=0.9,
            pad_token_id=tokenizer.eos_token_id,
            output_logits=True,
            return_dict_in_generate=True,
        )
    print(tokenizer.decode(sampled.sequences[0]))
    print("digest:", samebits.torch.digest(*sampled.logits))


if __name__ == "__main__":
    main()
