"""How far calibrated lengths are off: python benchmarks/calibration.py CORPUS_FOLDER TOKENIZER...

Prompts are sized with the built-in estimate, and each tokenizer in turn plays the server's.
"""

import logging
import sys
from functools import partial

from evalscope_niah.core.profile import ServerProfile
from evalscope_niah.core.spending import Usage
from evalscope_niah.planning.calibration import Calibration
from evalscope_niah.planning.job import Job
from evalscope_niah.planning.plan import make_plan
from evalscope_niah.prompts.sizing import count_request
from evalscope_niah.prompts.tokens.loading import TokenizerChoice
from evalscope_niah.server.probes import Prober
from evalscope_niah.server.replies import Reply

GRID = {"context_lengths": "1k,2k,4k,8k,16k,32k,64k,128k", "document_depth_percents": [50], "seeds": [0, 1]}


def errors(corpus: str, name: str, subset: str) -> str:
    theirs, _ = TokenizerChoice(name).load()
    extra_params = {**GRID, "tokenizer_path": "estimate", "calibrate": True}
    plan = make_plan(Job("m", "m", {"local_path": corpus, "subset_list": subset, "extra_params": extra_params}))
    probed = []

    def send(request, ours, max_tokens):
        probed.append(count_request(theirs, request))
        return Reply("OK", usage=Usage(input_tokens=probed[-1]))

    calibration = Calibration(plan, ServerProfile(), Prober(partial(count_request, plan.builder.tokenizer), send))
    for cell in plan.cells:
        calibration.probe_up_to(cell, cell.context_length)
    worst = []
    for to_ours in (lambda cell, tokens: tokens, calibration.to_ours):
        offs = []
        for cell in plan.cells:
            prompt = plan.builder.build(cell, plan.problem(cell), to_ours(cell, cell.context_length))
            offs.append(count_request(theirs, prompt.request) / cell.context_length - 1)
        worst.append(max(offs, key=abs))
    probes = sum(probed)
    return f"{name}, {subset}: at worst {worst[0]:+.1%} before, {worst[1]:+.1%} after {probes:,} probe tokens"


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for tokenizer in sys.argv[2:]:
        for language in ("english", "chinese"):
            print(errors(sys.argv[1], tokenizer, language))
