from procgen_lab.studies.statistics.sample import CannotRemake as CannotRemake
