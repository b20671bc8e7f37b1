# conda env create -f environment.yml && conda activate procgen-lab
# The libraries are listed once, in pyproject.toml, and pip installs them.
name: procgen-lab
channels:
  - conda-forge
dependencies:
  - python>=3.14
  - pip
  - pip:
      - -e .[test]
