//! The usual layers, each as the operators that compute it best.

use bamako_core::{DataType, Element, Shape};
use bamako_kernels::{
    AxisSet, Binary, Conv2d, Depthwise, Elementwise, Formula, FullyConnected, MatMul, Pool2d, Pooling, Reduce,
    Reduction, Rounding, Sweep, Unary, View,
};

use super::{Graph, TensorId, sequences::column};
use crate::Error;

impl Graph {
    /// A convolution of `inputs`, which [`Conv2d`] describes. One with a group for each channel becomes depthwise.
    pub fn conv2d(&mut self, conv: Conv2d, inputs: &[TensorId]) -> Result<TensorId, Error> {
        let image = inputs.first().map(|&image| self.info(image)).transpose()?;
        let channels = image.and_then(|image| image.shape().get(self.layout.axes()[3]).copied());
        if conv.groups == 1 || channels != Some(conv.groups) {
            return self.add(conv, inputs);
        }
        let mut depthwise = Depthwise::new(conv.sweep);
        depthwise.output = conv.output;
        self.add(depthwise, inputs)
    }

    /// `x` times the transpose of constant `weights` of (outputs, inputs), plus a constant bias.
    pub fn fully_connected(
        &mut self,
        x: TensorId,
        weights: TensorId,
        bias: Option<TensorId>,
    ) -> Result<TensorId, Error> {
        self.add(FullyConnected::default(), &[x, weights].into_iter().chain(bias).collect::<Vec<_>>())
    }

    /// NumPy's matrix product: a vector is a row on the left and a column on the right, and leading axes broadcast.
    pub fn matmul(&mut self, a: TensorId, b: TensorId) -> Result<TensorId, Error> {
        let (left, right) = (self.info(a)?, self.info(b)?);
        let has_fixed_depth = self.extents(a)?.last().is_some_and(|depth| depth.length.is_none());
        if self.known(b).is_some()
            && has_fixed_depth
            && right.rank() == 2
            && (1..=4).contains(&left.rank())
            && left.data_type().is_float()
        {
            let weights = self.transpose(b, &[1, 0])?;
            return self.fully_connected(a, weights, None);
        }
        let a = if left.rank() == 1 { self.reshape(a, &[1, left.elements()])? } else { a };
        let b = if right.rank() == 1 { self.reshape(b, &[right.elements(), 1])? } else { b };
        let product = self.add(MatMul::new(), &[a, b])?;
        if left.rank() > 1 && right.rank() > 1 {
            return Ok(product);
        }
        let mut shape = self.info(product)?.shape().to_vec();
        let matrix = shape.split_off(shape.len() - 2);
        shape.extend(
            matrix.into_iter().zip([left, right]).filter(|(_, side)| side.rank() > 1).map(|(extent, _)| extent),
        );
        self.reshape(product, &shape)
    }

    /// Applies `body` to the real numbers that `inputs` mean, and converts its result to `output`. This gives quantized
    /// tensors to an operator that takes only floats.
    pub(crate) fn in_floats(
        &mut self,
        inputs: &[TensorId],
        output: impl Into<Element>,
        body: impl FnOnce(&mut Self, &[TensorId]) -> Result<TensorId, Error>,
    ) -> Result<TensorId, Error> {
        let real =
            inputs.iter().map(|&input| self.convert(input, DataType::F32.into())).collect::<Result<Vec<_>, _>>()?;
        let result = body(self, &real)?;
        self.convert(result, output.into())
    }

    fn convert(&mut self, x: TensorId, element: Element) -> Result<TensorId, Error> {
        let same = self.info(x)?.element() == element;
        if same { Ok(x) } else { self.add(Elementwise::giving(Formula::Convert(Rounding::Away), element), &[x]) }
    }

    /// Batch normalisation along `axis`, from vectors of (scale, bias, mean, variance). Compiling folds it into a
    /// convolution before it.
    pub fn batch_norm(
        &mut self,
        x: TensorId,
        axis: usize,
        [scale, bias, mean, variance]: [TensorId; 4],
        epsilon: f32,
    ) -> Result<TensorId, Error> {
        let epsilon = self.floats(&[], &[epsilon])?;
        let padded = self.add(Binary::Add, &[variance, epsilon])?;
        let deviation = self.add(Unary::Sqrt, &[padded])?;
        let factor = self.add(Binary::Div, &[scale, deviation])?;
        let drift = self.add(Binary::Mul, &[mean, factor])?;
        let offset = self.add(Binary::Sub, &[bias, drift])?;

        let shape = self.info(x)?.shape();
        let column = column(shape.extent(axis)?, shape.rank() - axis - 1);
        let (factor, offset) = (self.reshape(factor, &column)?, self.reshape(offset, &column)?);
        let scaled = self.add(Binary::Mul, &[x, factor])?;
        self.add(Binary::Add, &[scaled, offset])
    }

    /// Pooling over square windows that leaves padding out.
    pub fn pool2d(&mut self, x: TensorId, pooling: Pooling, window: usize, sweep: Sweep) -> Result<TensorId, Error> {
        self.add(Pool2d::new(pooling, [window; 2], sweep), &[x])
    }

    /// The mean of each channel of a float image. The height and width stay, as 1.
    pub fn global_average_pool(&mut self, x: TensorId) -> Result<TensorId, Error> {
        let [_, height, width, _] = self.layout.axes();
        self.add(Reduce::new(Reduction::Mean, AxisSet::new([height, width])), &[x])
    }

    /// The same elements in row-major order under another shape.
    pub fn reshape(&mut self, x: TensorId, shape: &[usize]) -> Result<TensorId, Error> {
        self.add(View::Reshape(Shape::new(shape)?), &[x])
    }

    /// The tensor whose axis `i` is axis `order[i]` of `x`.
    pub fn transpose(&mut self, x: TensorId, order: &[usize]) -> Result<TensorId, Error> {
        let order = order.try_into().map_err(|_| bamako_core::TensorError::Rank(order.len()))?;
        self.add(View::Transpose(order), &[x])
    }
}
