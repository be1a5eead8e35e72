//! Short measurements of what a model of the GPU cannot settle: the cost of a cached load, the cost of a dependent
//! launch, and where the time of real networks goes.

mod chains;
mod layers;
mod loads;
mod opencl;

use bamako_board_tests::networks;

use crate::{bench::Builder, suite::Test};
use loads::Source;

const NETWORKS: [(&str, Builder); 4] = [
    ("MobileNetV1", networks::mobilenet),
    ("MobileNetV2", networks::mobilenet_v2),
    ("ResNet-18", networks::resnet18),
    ("ResNet-50", networks::resnet50),
];

pub fn tests() -> Vec<Test> {
    let mut tests = vec![
        Test::new("probe/loads from a buffer", |board| loads::measure(&board.context, Source::Buffer)),
        Test::new("probe/loads from an image", |board| loads::measure(&board.context, Source::Image)),
        Test::new("probe/launches one by one", |board| chains::measure(&board.context, false)),
        Test::new("probe/launches from a command buffer", |board| chains::measure(&board.context, true)),
    ];
    for (name, build) in NETWORKS {
        tests.push(Test::new(format!("probe/{name} in f16"), move |board| layers::measure(&board.context, &build()?)));
    }
    tests.into_iter().map(Test::alone).collect()
}
