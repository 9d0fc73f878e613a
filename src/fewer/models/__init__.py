"""The families of model, the backends that fit them, and the fitter that questions any backend."""
