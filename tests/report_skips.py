"""Counts the skipped tests by reason, from the JUnit files in the folder that is named."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

cases = [case for report in Path(sys.argv[1]).glob("*.xml") for case in ElementTree.parse(report).iter("testcase")]
skips = [skip for case in cases if (skip := case.find("skipped")) is not None]
reasons = Counter(skip.get("message", "").strip().rpartition("\n")[2] for skip in skips)
print(f"{len(cases) - len(skips)} tests ran, and {len(skips)} were skipped")
for reason, count in reasons.most_common():
    print(f"{count:6}  {reason}")
