//! `libbamako_onnxruntime.so`: a plugin execution provider for ONNX Runtime 1.23 and later. See `docs/onnxruntime.md`.
//!
//! ONNX Runtime asks the library's one *factory* for a *provider* for each session. It shows the provider each graph after
//! its basic optimisations; `description` hands that to the ONNX importer, and `grouping` partitions the nodes that are
//! taken. Each partition is fused into one node, whose `kernel` runs a network.
//!
//! The provider's tensors are ordinary host memory, so it registers for the CPU and needs no allocator or data transfer.
//! ONNX Runtime would not list a Mali anyway, since it finds GPUs on the PCI bus.
//!
//! `callbacks` has the functions that ONNX Runtime calls. `abi` declares its interface, and `host` makes that safe.

mod abi;
mod callbacks;
mod description;
mod grouping;
mod host;
mod kernel;
mod provider;
