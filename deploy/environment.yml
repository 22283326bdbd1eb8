# From the top of the checkout:
#   conda env create -f deploy/environment.yml
#   conda activate popdask
name: popdask
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - ..  # popdask and its libraries; the path is relative to this file
