# What pytorch.py needs. Write each as name=version.
channels:
  - conda-forge
dependencies:
  - python=3.12.15
  - pytorch-cpu=2.10.0
  - transformers=5.17.0
  - onnx=1.21.0
  - onnxscript=0.5.6
  - timm=1.0.27
  - torchvision=0.25.0
