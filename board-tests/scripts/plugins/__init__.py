"""The tests of the LiteRT delegate and the ONNX Runtime provider, in their real hosts."""
