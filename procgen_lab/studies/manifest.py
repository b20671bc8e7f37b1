from procgen_lab.studies.store.manifest import StoreError as StoreError
