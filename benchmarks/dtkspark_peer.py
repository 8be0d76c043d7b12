"""dtkspark's side of the English benchmarks, for whichever release is on the import path.

Each line in is a JSON list of sentences. Each line out is the processor seconds that their vectors took.
"""

import json
import os
import sys
import time

from dtkspark import DRP

name = os.environ.get("DTKSPARK_MODEL")
drp = DRP.load(name) if name else DRP.pretrained()
for line in sys.stdin:
    sentences, started = json.loads(line), time.process_time()
    drp.transform(sentences)
    print(time.process_time() - started, flush=True)
