//! Networks with seeded weights, for tests and benchmarks that have no model file.

use bamako::Network;
use bamako_model::{Activation, Binary, DataType, Graph, Layout, Pooling, Sweep, TensorId, kernels::Conv2d};

use crate::Outcome;

/// A chain of layers on one square image.
pub struct Chain {
    graph: Graph,
    last: TensorId,
    random: fastrand::Rng,
}

impl Chain {
    /// The input, of floats.
    pub fn new(side: usize, channels: usize) -> Outcome<Self> {
        let mut graph = Graph::new(Layout::Nhwc);
        let last = graph.input("image", &[1, side, side, channels], DataType::F32)?;
        Ok(Self { graph, last, random: fastrand::Rng::with_seed(1) })
    }

    /// Appends a convolution and a ReLU.
    pub fn conv(self, outputs: usize, window: usize, stride: usize) -> Outcome<Self> {
        self.grouped(outputs, window, stride, 1)
    }

    /// Appends a 3x3 depthwise convolution and a ReLU.
    pub fn depthwise(self, stride: usize) -> Outcome<Self> {
        let channels = self.channels()?;
        self.grouped(channels, 3, stride, channels)
    }

    /// The graph, whose output is the last layer's.
    pub fn finish(mut self) -> Outcome<Graph> {
        self.graph.output("result", self.last)?;
        Ok(self.graph)
    }

    fn grouped(self, outputs: usize, window: usize, stride: usize, groups: usize) -> Outcome<Self> {
        self.sums(outputs, window, stride, groups, 1.0)?.relu()
    }

    /// Appends a convolution with no ReLU, whose result is small enough to be added to many others.
    fn linear(self, outputs: usize, window: usize, stride: usize) -> Outcome<Self> {
        self.sums(outputs, window, stride, 1, 0.4)
    }

    fn sums(mut self, outputs: usize, window: usize, stride: usize, groups: usize, gain: f32) -> Outcome<Self> {
        let shape = [outputs, window, window, self.channels()? / groups];
        // With a gain of 1 and a ReLU, this spread keeps the activations' size from layer to layer.
        let spread = gain * (6.0 / (window * window * shape[3]) as f32).sqrt();
        let weights: Vec<_> = (0..shape.iter().product()).map(|_| spread * (2.0 * self.random.f32() - 1.0)).collect();
        let (filter, mut conv) = (self.graph.floats(&shape, &weights)?, Conv2d::new(Sweep::new(stride, window / 2)));
        conv.groups = groups;
        self.last = self.graph.conv2d(conv, &[self.last, filter])?;
        Ok(self)
    }

    fn relu(mut self) -> Outcome<Self> {
        self.last = self.graph.add(Activation::Relu, &[self.last])?;
        Ok(self)
    }

    fn plus(mut self, other: TensorId) -> Outcome<Self> {
        self.last = self.graph.add(Binary::Add, &[self.last, other])?;
        Ok(self)
    }

    /// Ends with the scores of 1000 classes.
    fn classify(mut self) -> Outcome<Graph> {
        self.last = self.graph.global_average_pool(self.last)?;
        self.conv(1000, 1, 1)?.finish()
    }

    fn pool(mut self) -> Outcome<Self> {
        self.last = self.graph.pool2d(self.last, Pooling::Max, 2, Sweep::new(2, 0))?;
        Ok(self)
    }

    fn channels(&self) -> Outcome<usize> {
        Ok(self.graph.info(self.last)?.shape()[3])
    }
}

/// A network of a few microseconds of work for each launch, with a residual connection.
pub fn small() -> Outcome<Graph> {
    let mut chain = Chain::new(10, 3)?.conv(8, 3, 1)?.pool()?;
    for _ in 0..4 {
        let skipped = chain.last;
        chain = chain.depthwise(1)?.conv(8, 1, 1)?.plus(skipped)?;
    }
    chain.finish()
}

/// A classifier with the layers of MobileNetV1, at 224 pixels.
pub fn mobilenet() -> Outcome<Graph> {
    let mut chain = Chain::new(224, 3)?.conv(32, 3, 2)?.depthwise(1)?.conv(64, 1, 1)?;
    for (channels, blocks) in [(128, 2), (256, 2), (512, 6), (1024, 2)] {
        for block in 0..blocks {
            chain = chain.depthwise(if block == 0 { 2 } else { 1 })?.conv(channels, 1, 1)?;
        }
    }
    chain.classify()
}

/// A classifier with the layers of MobileNetV2, at 224 pixels.
pub fn mobilenet_v2() -> Outcome<Graph> {
    const EXPANSION: usize = 6;
    let mut chain = Chain::new(224, 3)?.conv(32, 3, 2)?.depthwise(1)?.linear(16, 1, 1)?;
    for (channels, blocks, stride) in [(24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)] {
        let wide = EXPANSION * chain.channels()?;
        chain = chain.conv(wide, 1, 1)?.depthwise(stride)?.linear(channels, 1, 1)?;
        for _ in 1..blocks {
            let skipped = chain.last;
            chain = chain.conv(EXPANSION * channels, 1, 1)?.depthwise(1)?.linear(channels, 1, 1)?.plus(skipped)?;
        }
    }
    chain.conv(1280, 1, 1)?.classify()
}

/// A classifier with the layers of ResNet-18, at 224 pixels.
pub fn resnet18() -> Outcome<Graph> {
    resnet([2, 2, 2, 2], 1, |chain, width, stride| chain.conv(width, 3, stride)?.linear(width, 3, 1))
}

/// A classifier with the layers of ResNet-50, at 224 pixels.
pub fn resnet50() -> Outcome<Graph> {
    resnet([3, 4, 6, 3], 4, |chain, width, stride| {
        chain.conv(width, 1, 1)?.conv(width, 3, stride)?.linear(4 * width, 1, 1)
    })
}

/// `branch` appends a block's layers for a width and a stride, and ends with `expansion` times that width.
fn resnet(depths: [usize; 4], expansion: usize, branch: fn(Chain, usize, usize) -> Outcome<Chain>) -> Outcome<Graph> {
    let mut chain = Chain::new(224, 3)?.conv(64, 7, 2)?;
    chain.last = chain.graph.pool2d(chain.last, Pooling::Max, 3, Sweep::new(2, 1))?;
    for (stage, blocks) in depths.into_iter().enumerate() {
        for block in 0..blocks {
            let (width, stride) = (64 << stage, if stage > 0 && block == 0 { 2 } else { 1 });
            let input = chain.last;
            if stride > 1 || chain.channels()? != expansion * width {
                chain = chain.linear(expansion * width, 1, stride)?;
            }
            let shortcut = std::mem::replace(&mut chain.last, input);
            chain = branch(chain, width, stride)?.plus(shortcut)?.relu()?;
        }
    }
    chain.classify()
}

/// A detector of plain 3x3 convolutions and pooling, at 416 pixels, in the manner of Tiny YOLO.
pub fn detector() -> Outcome<Graph> {
    let mut chain = Chain::new(416, 3)?;
    for channels in [16, 32, 64, 128, 256] {
        chain = chain.conv(channels, 3, 1)?.pool()?;
    }
    chain.conv(512, 3, 1)?.conv(1024, 3, 1)?.conv(125, 1, 1)?.finish()
}

/// Writes seeded floats to a network's first input, and returns them.
pub fn feed(network: &mut Network) -> Outcome<Vec<f32>> {
    let (mut random, mut input) = (fastrand::Rng::with_seed(2), network.input(0)?);
    let values: Vec<_> = (0..input.info().elements()).map(|_| random.f32()).collect();
    input.write(&values)?;
    Ok(values)
}
