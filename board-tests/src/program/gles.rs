//! The tests of `--api gles`.

use std::{collections::HashSet, fs, path::Path};

use bamako::{DeviceInfo, Plan};
use bamako_board_tests::{Outcome, cases::Case};
use bamako_gles::{Context, ContextOptions, Network};
use bamako_model::{Options, Precision};
use serde_json::json;

use crate::{
    Arguments, folders,
    runtime::Sample,
    suite::{self, Finding, Test},
};

pub fn open(arguments: &Arguments) -> Outcome<Context> {
    Ok(Context::with_options(&arguments.device.iter().fold(ContextOptions::default(), ContextOptions::device))?)
}

pub fn tests(arguments: &Arguments) -> Outcome<Vec<Test>> {
    if arguments.bench || arguments.probe || arguments.soak.is_some() {
        return Err("--bench, --probe and --soak are for OpenCL; time OpenGL ES with `bamako bench --api gles`".into());
    }
    let mut tests = vec![Test::on_gles("device", describe)];
    if !arguments.launch_variants {
        tests.extend([
            Test::on_gles("runtime/network in f32", |context| network(context, Precision::F32, 1e-4)),
            Test::on_gles("runtime/network in f16", |context| network(context, Precision::F16, 2e-2)),
            Test::on_gles("runtime/plan with binaries", binaries),
        ]);
    }
    let body = if arguments.launch_variants { suite::launch } else { suite::check };
    tests.extend(suite::kernel_cases().map(|(name, case)| {
        Test::on_gles(name, move |context| match case.refusal(context.device())? {
            Some(reason) => Ok(Finding::skipped(reason)),
            None => body(&case, context, context.device()),
        })
    }));
    let model = |(name, case): (String, _)| Test::on_gles(name, move |context| folders::run(context, Path::new(&case)));
    tests.extend(folders::cases(&arguments.cases)?.into_iter().map(model));
    Ok(tests)
}

fn describe(context: &Context) -> Outcome<Finding> {
    let (driver, info) = (context.driver(), context.device());
    Ok(Finding::passed(format!("{} ({}), {}", info.name, info.target, driver.version())).with(json!({
        "name": info.name.as_str(),
        "api": "gles",
        "software": driver.is_software(),
        "target": info.target.to_string(),
        "platform": driver.vendor(),
        "version": driver.version(),
        "display": driver.display(),
        "max_allocation": info.max_allocation,
    })))
}

/// Runs a sample, over an arena of NaNs.
fn check(network: &mut Network, sample: &Sample, tolerance: f32) -> Outcome<()> {
    network.fill_arena(0xff)?;
    network.input(0)?.write_bytes(&sample.input)?;
    network.run()?;
    let mut result = vec![0; sample.expected.len()];
    network.output(0)?.read_bytes(&mut result)?;
    sample.compare(&result, tolerance).map(drop)
}

fn network(context: &Context, precision: Precision, tolerance: f32) -> Outcome<Finding> {
    let (sample, mut options) = (Sample::small(1)?, Options::default());
    options.precision = precision;
    check(&mut sample.graph.compile_on(context, &options)?, &sample, tolerance).map(|()| Finding::passed(""))
}

fn binaries(context: &Context) -> Outcome<Finding> {
    let sample = Sample::small(1)?;
    // SAFETY: the plan has just been made from our own shaders.
    let bytes = unsafe { context.programs().embed(sample.graph.plan_for(context.device(), &Options::default())?) }?;
    let plan = Plan::parse(&bytes)?;
    if plan.programs().any(|program| program.binary.is_empty()) {
        return Ok(Finding::skipped("the driver gives no program binaries"));
    }
    let fresh = Context::with_options(&ContextOptions::default().device(context.device().name.as_str()))?;
    // SAFETY: as above.
    check(&mut unsafe { Network::load(&fresh, &plan) }?, &sample, 1e-4)?;
    match fresh.programs().built_from_source() {
        0 => Ok(Finding::passed("")),
        built => Err(format!("{built} programs were built from source").into()),
    }
}

/// Writes each distinct shader of the kernel cases as a file that is named after its case.
pub fn write_shaders(folder: &Path, device: &DeviceInfo) -> Outcome<()> {
    fs::create_dir_all(folder)?;
    let mut seen = HashSet::new();
    let mut write = |name: &str, case: &Case| -> Outcome<()> {
        for choice in case.choices(device)? {
            for (entry, source) in case.sources(device, &choice)? {
                let name = format!("{name} {entry} {}", seen.len()).replace(|it: char| !it.is_alphanumeric(), "_");
                if seen.insert(source.clone()) {
                    fs::write(folder.join(name + ".comp"), source)?;
                }
            }
        }
        Ok(())
    };
    for (name, case) in suite::kernel_cases() {
        case.refusal(device)?.map_or_else(|| write(&name, &case), |_| Ok(()))?;
    }
    Ok(())
}
