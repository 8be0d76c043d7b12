"""dtkspark's side of the English benchmarks, for whichever release is on the import path.

Each line in is a JSON list of sentences. Each line out is the processor seconds that their vectors took.
"""

import gc
import json
import os
import sys
import time

from dtkspark import DRP

name = os.environ.get("DTKSPARK_MODEL")
drp = DRP.load(name) if name else DRP.pretrained()
for turn, line in enumerate(sys.stdin):
    if turn == 1:
        gc.collect()  # of all that loading left, which would otherwise fall in one timed turn or in none
    sentences, started = json.loads(line), time.process_time()
    drp.transform(sentences)
    print(time.process_time() - started, flush=True)
