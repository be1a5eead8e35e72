//! Builds and launches every variant that the device is offered, for a compiler that executes nothing.
//!
//! usage: launch_variants [FAMILY/CASE, or its start]

use std::collections::HashSet;

use bamako::Context;
use bamako_board_tests::cases::FAMILIES;

fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
    let (context, filter) = (Context::new()?, std::env::args().nth(1).unwrap_or_default());
    for (family, cases) in FAMILIES {
        for case in cases().iter().filter(|case| format!("{family}/{}", case.name).starts_with(&filter)) {
            let mut seen = HashSet::new();
            for choice in case.choices(context.device())?.iter().filter(|choice| seen.insert(choice.variant)) {
                case.launch(&context, choice)?;
            }
        }
    }
    Ok(())
}
