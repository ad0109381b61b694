"""Caffe and TensorFlow models, and the runtimes that they are compared with."""
