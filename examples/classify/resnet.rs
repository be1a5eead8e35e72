//! ResNet-18, from weights with PyTorch's names.

use anyhow::{Result, ensure};
use bamako_model::{
    Activation, Binary, DataType, Graph, Layout, Pooling, Sweep, TensorId,
    kernels::{Conv2d, Softmax},
};
use safetensors::{Dtype, SafeTensors};

/// The height and width of the input.
pub const SIDE: usize = 224;

struct Builder<'a> {
    graph: Graph,
    weights: SafeTensors<'a>,
}

pub fn build(safetensors: &[u8]) -> Result<Graph> {
    let mut net = Builder { graph: Graph::new(Layout::Nchw), weights: SafeTensors::deserialize(safetensors)? };
    let mut x = net.graph.input("image", &[1, 3, SIDE, SIDE], DataType::F32)?;
    x = net.conv_and_norm(x, "conv1", "bn1", 2)?;
    x = net.graph.add(Activation::Relu, &[x])?;
    x = net.graph.layer("maxpool").pool2d(x, Pooling::Max, 3, Sweep::new(2, 1))?;
    for stage in 1..=4 {
        x = net.block(x, &format!("layer{stage}.0"), if stage == 1 { 1 } else { 2 })?;
        x = net.block(x, &format!("layer{stage}.1"), 1)?;
    }
    x = net.graph.layer("global_pool").global_average_pool(x)?;
    x = net.graph.reshape(x, &[1, 512])?;
    let (weights, bias) = (net.weight("fc.weight")?, net.weight("fc.bias")?);
    x = net.graph.layer("fc").fully_connected(x, weights, Some(bias))?;
    x = net.graph.layer("softmax").add(Softmax::along(1), &[x])?;
    net.graph.output("scores", x)?;
    Ok(net.graph)
}

impl Builder<'_> {
    fn block(&mut self, x: TensorId, name: &str, stride: usize) -> Result<TensorId> {
        let shortcut = match stride {
            1 => x,
            _ => self.conv_and_norm(x, &format!("{name}.downsample.0"), &format!("{name}.downsample.1"), stride)?,
        };
        let mut y = self.conv_and_norm(x, &format!("{name}.conv1"), &format!("{name}.bn1"), stride)?;
        y = self.graph.add(Activation::Relu, &[y])?;
        y = self.conv_and_norm(y, &format!("{name}.conv2"), &format!("{name}.bn2"), 1)?;
        y = self.graph.add(Binary::Add, &[y, shortcut])?;
        Ok(self.graph.add(Activation::Relu, &[y])?)
    }

    /// Compiling makes one launch of these two, and of the sum and the ReLU that follow.
    fn conv_and_norm(&mut self, x: TensorId, conv: &str, norm: &str, stride: usize) -> Result<TensorId> {
        let filter = self.weight(&format!("{conv}.weight"))?;
        let padding = self.graph.info(filter)?.shape().extent(2)? / 2;
        let y = self.graph.layer(conv).conv2d(Conv2d::new(Sweep::new(stride, padding)), &[x, filter])?;
        let [scale, bias, mean, variance] =
            ["weight", "bias", "running_mean", "running_var"].map(|part| self.weight(&format!("{norm}.{part}")));
        Ok(self.graph.batch_norm(y, 1, [scale?, bias?, mean?, variance?], 1e-5)?)
    }

    fn weight(&mut self, name: &str) -> Result<TensorId> {
        let tensor = self.weights.tensor(name)?;
        ensure!(tensor.dtype() == Dtype::F32, "the weights `{name}` are not 32-bit floats");
        Ok(self.graph.constant(tensor.shape(), DataType::F32, tensor.data().into())?)
    }
}
