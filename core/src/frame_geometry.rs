//! The size and the strides of camera frames, which may change between runs.

use core::fmt;

use crate::{by_value, kernel_struct};

/// The version of the parameter's encoding.
const VERSION: u32 = 1;

/// How large a frame is, and where its planes lie in its buffer. `Frame::geometry` in `bamako-kernels` works it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FrameGeometry {
    /// The width and height in pixels.
    pub size: [u32; 2],
    /// The start of each plane, in bytes. Planes that the pixel format lacks are ignored.
    pub offsets: [usize; 3],
    /// The distance between each plane's rows, in bytes.
    pub pitches: [usize; 3],
}

impl FrameGeometry {
    /// The longest side of a frame. Up to here a float places a sample to within 1/256 of a pixel.
    #[doc(hidden)] // For `bamako-kernels`.
    pub const MAX_SIDE: u32 = 1 << 15;

    /// A frame of this width and height, with these planes.
    pub const fn new(size: [u32; 2], offsets: [usize; 3], pitches: [usize; 3]) -> Self {
        Self { size, offsets, pitches }
    }
}

/// Why an input cannot take frames of some [`FrameGeometry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FrameError {
    /// The width or the height is not from 1 to 32768.
    Size,
    /// A plane's pitch is shorter than its row of pixels.
    Pitch,
    /// The frame ends behind the input.
    TooLarge {
        /// The bytes of the input.
        capacity: usize,
    },
}

kernel_struct! {
    /// Where a frame has the samples of Y, U or V, or of red, green or blue. All but `plane` and `shift` count bytes.
    #[doc(hidden)] // For `bamako-kernels`.
    #[derive(Clone, Copy)]
    pub struct FrameComponent {
        pub plane: u32,
        /// From the start of a row to its first sample, and from one sample to the next.
        pub first: u32,
        pub step: u32,
        /// A sample covers `1 << shift` pixels across and down.
        pub shift: [u32; 2],
        /// Those of the plane.
        pub offset: u32,
        pub pitch: u32,
    }
}

kernel_struct! {
    /// A geometry as a per-run parameter, with what is needed to check another. Plans store it.
    #[doc(hidden)] // For `bamako-kernels` and the runtime.
    pub struct GeometryParameter {
        version: u32,
        capacity: u32,
        size: [u32; 2],
        components: [FrameComponent; 3],
    }
}

impl GeometryParameter {
    /// The parameter for a frame of these components, in an input of `capacity` bytes.
    pub fn new(mut components: [FrameComponent; 3], capacity: u32, frame: FrameGeometry) -> Result<Self, FrameError> {
        if !frame.size.iter().all(|side| (1..=FrameGeometry::MAX_SIDE).contains(side)) {
            return Err(FrameError::Size);
        }
        for part in &mut components {
            let [columns, rows] = [0, 1].map(|axis| u64::from(frame.size[axis].div_ceil(1 << part.shift[axis].min(1))));
            let [offset, pitch] =
                [frame.offsets, frame.pitches].map(|planes| planes[part.plane.min(2) as usize] as u64);
            let row = columns * u64::from(part.step);
            if pitch < row {
                return Err(FrameError::Pitch);
            }
            if pitch.saturating_mul(rows - 1).saturating_add(row).saturating_add(offset) > capacity.into() {
                return Err(FrameError::TooLarge { capacity: capacity as usize });
            }
            (part.offset, part.pitch) = (offset as u32, pitch as u32);
        }
        Ok(Self { version: VERSION, capacity, size: frame.size, components })
    }

    /// The parameter's name, for the frame that is this input of a network.
    pub fn name(input: usize) -> heapless::String<32> {
        heapless::format!("geometry {input}").unwrap_or_default()
    }

    /// The bytes that replace the parameter's `present` ones for another frame. It is `None` if those are no geometry.
    pub fn changed(
        present: &[u8],
        frame: FrameGeometry,
    ) -> Option<Result<heapless::Vec<u8, { size_of::<Self>() }>, FrameError>> {
        let words: &[[u8; 4]; size_of::<Self>() / 4] = present.as_chunks().0.first_chunk()?;
        let [VERSION, capacity, _, _, components @ ..] = words.map(u32::from_le_bytes) else { return None };
        let components = [0, 1, 2].map(|index| {
            let [plane, first, step, shift @ .., offset, pitch] = components.as_chunks::<7>().0[index];
            FrameComponent { plane, first, step, shift, offset, pitch }
        });
        Some(Self::new(components, capacity, frame).map(|parameter| {
            let mut bytes = heapless::Vec::new();
            by_value::encode(&parameter, &mut |word| bytes.extend(word));
            bytes
        }))
    }
}

impl fmt::Display for FrameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size => f.write_str("a frame's width and height must be from 1 to 32768"),
            Self::Pitch => f.write_str("a plane's pitch is shorter than its row of pixels"),
            Self::TooLarge { capacity } => {
                write!(f, "the frame does not fit the input's {capacity} bytes; compile for the largest frame")
            }
        }
    }
}

impl core::error::Error for FrameError {}
