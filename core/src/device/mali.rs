//! The table of Mali GPUs.

use core::fmt;

use Architecture::{Bifrost, FifthGeneration, Midgard, Valhall};

/// A family of Mali shader cores, oldest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Architecture {
    /// The T series: 128-bit SIMD.
    Midgard,
    /// G31 to G76: warps of 4 or 8.
    Bifrost,
    /// G57 to G715: warps of 16.
    Valhall,
    /// G620 and later.
    FifthGeneration,
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Midgard => "Midgard",
            Bifrost => "Bifrost",
            Valhall => "Valhall",
            FifthGeneration => "fifth generation",
        })
    }
}

/// One Mali model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mali {
    name: &'static str,
    architecture: Architecture,
    /// The top half of the GPU id. From Bifrost on, its middle byte is a revision and is left out.
    products: &'static [u16],
}

const fn model(name: &'static str, architecture: Architecture, products: &'static [u16]) -> Mali {
    Mali { name, architecture, products }
}

const MODELS: &[Mali] = &[
    model("T604", Midgard, &[0x6956]),
    model("T622", Midgard, &[0x0620]),
    model("T624", Midgard, &[0x0620]),
    model("T628", Midgard, &[0x0620]),
    model("T720", Midgard, &[0x0720]),
    model("T760", Midgard, &[0x0750]),
    model("T820", Midgard, &[0x0820]),
    model("T830", Midgard, &[0x0830]),
    model("T860", Midgard, &[0x0860]),
    model("T880", Midgard, &[0x0880]),
    model("G71", Bifrost, &[0x6000]),
    model("G72", Bifrost, &[0x6001]),
    model("G51", Bifrost, &[0x7000]),
    model("G76", Bifrost, &[0x7001]),
    model("G52", Bifrost, &[0x7002]),
    model("G31", Bifrost, &[0x7003]),
    model("G77", Valhall, &[0x9000]),
    model("G57", Valhall, &[0x9001, 0x9003]),
    model("G78", Valhall, &[0x9002]),
    model("G68", Valhall, &[0x9004]),
    model("G78AE", Valhall, &[0x9005]),
    model("G710", Valhall, &[0xa002]),
    model("G510", Valhall, &[0xa003]),
    model("G310", Valhall, &[0xa004]),
    model("G610", Valhall, &[0xa007]),
    model("G715", Valhall, &[0xb002]),
    model("G615", Valhall, &[0xb003]),
    model("G720", FifthGeneration, &[0xc000]),
    model("G620", FifthGeneration, &[0xc001]),
    model("G725", FifthGeneration, &[0xd000]),
    model("G925", FifthGeneration, &[0xd000]),
    model("G625", FifthGeneration, &[0xd001]),
    model("G1-Ultra", FifthGeneration, &[0xe000]),
    model("G1-Premium", FifthGeneration, &[0xe001]),
    model("G1-Pro", FifthGeneration, &[0xe003]),
];

impl Mali {
    /// Every known model.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        MODELS.iter().copied()
    }

    /// The model of this name, such as `g610`, in either case.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|model| model.name.eq_ignore_ascii_case(name))
    }

    /// The name without `Mali-`, such as `G610`.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// The family that it belongs to.
    pub const fn architecture(self) -> Architecture {
        self.architecture
    }

    /// Arm's driver reports the GPU id as its vendor id. The name decides where that is missing or shared by several
    /// models.
    pub(super) fn identify(vendor_id: u32, device_name: &str) -> Option<Self> {
        let product = (vendor_id >> 16) as u16;
        let has_id = |model: &Self| match model.architecture {
            Midgard => model.products.contains(&product),
            _ => model.products.contains(&(product & 0xf00f)),
        };
        let by_name = Self::in_device_name(device_name);
        by_name.filter(has_id).or_else(|| Self::all().find(has_id)).or(by_name)
    }

    fn in_device_name(device_name: &str) -> Option<Self> {
        let (_, rest) = device_name.split_once("Mali-").or_else(|| device_name.split_once("Immortalis-"))?;
        let word = rest.split_whitespace().next()?;
        // The RK3588's first driver knows its G610 by a code name.
        let model = if word == "LODX" { "G610" } else { word };
        Self::named(model).or_else(|| Self::named(model.split('-').next()?))
    }
}
