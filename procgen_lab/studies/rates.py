from procgen_lab.studies.statistics.rates import run_risk as run_risk
from procgen_lab.studies.statistics.rates import seeds_needed as seeds_needed
