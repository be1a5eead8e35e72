//! Runs the plan that `build.rs` made. The program holds no parser and no operator code.

use bamako::{Context, Network, Plan};

static PLAN: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/model.plan"));

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (context, plan) = (Context::new()?, Plan::parse(PLAN)?);
    // SAFETY: our own build made this plan.
    let mut network = unsafe { Network::load(&context, &plan) }?;

    // Three rows of 12 pixels, with a bright stripe.
    let image: [f32; 36] = std::array::from_fn(|pixel| f32::from((3..9).contains(&(pixel % 12))));
    let mut edges = [0f32; 36];
    network.input("image")?.write(&image)?;
    network.run()?;
    network.output("edges")?.read(&mut edges)?;

    let middle: String = edges[12..24].iter().map(|&edge| if edge > 1.0 { '#' } else { '.' }).collect();
    println!("{middle} on {}", context.device().name);
    Ok(())
}
