//! Single operators, with no model: finds the vertical edges of an image with a convolution and an absolute value.
//!
//! `cargo run --example functions`

use bamako::{
    Context, Function, HostTensor, Tensor,
    kernels::{Conv2d, Elementwise, Operator, Sweep, Unary},
};

const HEIGHT: usize = 6;
const WIDTH: usize = 14;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let context = Context::new()?;
    println!("device: {}", context.device().name);

    // Images are (batch, height, width, channels). This one has a bright stripe.
    let pixels: Vec<f32> = (0..HEIGHT * WIDTH).map(|i| f32::from((4..10).contains(&(i % WIDTH)))).collect();
    let image = Tensor::from_values(&context, &[1, HEIGHT, WIDTH, 1], &pixels)?;
    let sobel = HostTensor::from_values(&[1, 3, 3, 1], &[-1f32, 0., 1., -2., 0., 2., -1., 0., 1.])?;

    // Configure once. The filter's values are known now, so they are packed for the kernel.
    let (convolution, inputs) = (Conv2d::new(Sweep::new(1, 0)), [(*image.info()).into(), sobel.operand()]);
    let info = convolution.infer(&inputs)?;
    let mut gradient = Function::new(&context, &convolution, &inputs, info)?;
    let mut magnitude = Function::new(&context, &Elementwise::from(Unary::Abs), &[info.into()], info)?;
    let edges = Tensor::new(&context, info)?;

    // Run for each frame. The second function works in place.
    gradient.enqueue(&[&image], &edges)?;
    magnitude.run(&[&edges], &edges)?;

    for row in edges.to_vec::<f32>()?.chunks(WIDTH - 2) {
        println!("{}", row.iter().map(|&edge| if edge > 1.0 { '#' } else { '.' }).collect::<String>());
    }
    Ok(())
}
