//! Where a camera frame's pixels go in a network's input, and the way back.

use core::fmt;

use crate::{
    by_value::{self, ByValue},
    kernel_struct,
};

kernel_struct! {
    /// A rectangle of pixels.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Rect {
        /// Its first column.
        pub x: u32,
        /// Its first row.
        pub y: u32,
        /// Its columns.
        pub width: u32,
        /// Its rows.
        pub height: u32,
    }
}

/// How far the picture is turned, clockwise. The numbers are quarter turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rotation {
    /// Not at all.
    #[default]
    None = 0,
    /// The frame's left edge becomes the top.
    Quarter = 1,
    /// Upside down.
    Half = 2,
    /// The frame's right edge becomes the top.
    ThreeQuarters = 3,
}

/// What happens when the crop and the image differ in shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fit {
    /// The crop fills the image.
    #[default]
    Stretch = 0,
    /// The crop keeps its proportions, and lies in the middle between two bars.
    Letterbox = 1,
}

/// A crop that is empty, or that is not wholly inside its frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CropError {
    /// The crop.
    pub crop: Rect,
    /// The frame's width and height.
    pub frame: [u32; 2],
}

/// How a crop of a frame is turned and resized into an image. Pairs are (x, y), and a pixel's centre is at `+ 0.5`.
///
/// ```
/// use bamako_core::{Fit, Framing, Rect, Rotation};
///
/// let whole = Framing::new([640, 480], [320, 320], Rotation::None, Fit::Letterbox)?;
/// assert_eq!(whole.content(), Rect { x: 0, y: 40, width: 320, height: 240 });
/// assert_eq!(whole.to_frame([160.0, 40.0]), [320.0, 0.0]);
/// assert!(whole.with_crop(Rect { x: 600, y: 0, width: 41, height: 10 }).is_err());
/// # Ok::<(), bamako_core::CropError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    frame: [u32; 2],
    image: [u32; 2],
    rotation: Rotation,
    fit: Fit,
    crop: Rect,
}

/// The version of the parameter's encoding.
const VERSION: u32 = 1;

kernel_struct! {
    /// A [`Framing`] as a per-run parameter: its settings, and then what the kernel needs of them. Plans store it.
    struct FramingParameter {
        version: u32,
        frame: [u32; 2],
        image: [u32; 2],
        rotation: u32,
        fit: u32,
        crop: Rect,
        content: Rect,
        to_x: [f32; 3],
        to_y: [f32; 3],
    }
}

impl Framing {
    /// The whole of a frame, which must not be empty. Sizes are (width, height).
    pub fn new(frame: [u32; 2], image: [u32; 2], rotation: Rotation, fit: Fit) -> Result<Self, CropError> {
        let crop = Rect { x: 0, y: 0, width: frame[0], height: frame[1] };
        Self { frame, image, rotation, fit, crop }.with_crop(crop)
    }

    /// The same for another part of the frame.
    pub fn with_crop(self, crop: Rect) -> Result<Self, CropError> {
        let inside = |start: u32, length: u32, extent: u32| length > 0 && length <= extent.saturating_sub(start);
        match inside(crop.x, crop.width, self.frame[0]) && inside(crop.y, crop.height, self.frame[1]) {
            true => Ok(Self { crop, ..self }),
            false => Err(CropError { crop, frame: self.frame }),
        }
    }

    /// The same for the whole of a frame of another size.
    #[doc(hidden)] // For the runtime.
    pub fn with_frame(self, frame: [u32; 2]) -> Result<Self, CropError> {
        Self::new(frame, self.image, self.rotation, self.fit)
    }

    /// The part of the frame that is used.
    pub fn crop(&self) -> Rect {
        self.crop
    }

    /// The image's width and height.
    pub fn image_size(&self) -> [u32; 2] {
        self.image
    }

    /// The part of the image that shows the crop: all but a letterbox's bars.
    pub fn content(&self) -> Rect {
        let sideways = matches!(self.rotation, Rotation::Quarter | Rotation::ThreeQuarters);
        let turned = if sideways { [self.crop.height, self.crop.width] } else { [self.crop.width, self.crop.height] };
        let [width, height] = [0, 1].map(|axis| {
            let (own, other) = (u64::from(turned[axis]), u64::from(turned[1 - axis]));
            let proportional = ((own * u64::from(self.image[1 - axis]) + other / 2) / other).max(1);
            if self.fit == Fit::Stretch { self.image[axis] } else { proportional.min(self.image[axis].into()) as u32 }
        });
        Rect { x: (self.image[0] - width) / 2, y: (self.image[1] - height) / 2, width, height }
    }

    /// The affine map from the image to the frame: the frame's x and y are each a row times `[x, y, 1]`.
    pub fn matrix(&self) -> [[f32; 3]; 2] {
        let (crop, content) = (self.crop, self.content());
        // For the frame's x and y: the image's axis that it runs along, and whether it does so backwards.
        let follows = match self.rotation {
            Rotation::None => [(0, false), (1, false)],
            Rotation::Quarter => [(1, false), (0, true)],
            Rotation::Half => [(0, true), (1, true)],
            Rotation::ThreeQuarters => [(1, true), (0, false)],
        };
        let spans = |rect: Rect| [(rect.x as f32, rect.width as f32), (rect.y as f32, rect.height as f32)];
        [0, 1].map(|axis| {
            let (along, backwards) = follows[axis];
            let ((start, length), (shown_from, shown)) = (spans(crop)[axis], spans(content)[along]);
            let (start, step) = if backwards { (start + length, -length / shown) } else { (start, length / shown) };
            let mut row = [0.0, 0.0, start - shown_from * step];
            row[along] = step;
            row
        })
    }

    /// Where a point of the image lies in the frame.
    pub fn to_frame(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        self.matrix().map(|row| row[0] * x + row[1] * y + row[2])
    }

    /// The frame's pixels under a box with these opposite corners in the image, unless it shows none of the crop.
    /// The result is a valid crop.
    pub fn box_to_frame(&self, corner: [f32; 2], opposite: [f32; 2]) -> Option<Rect> {
        let (a, b) = (self.to_frame(corner), self.to_frame(opposite));
        let span = |axis: usize, start: u32, length: u32| {
            let edge = |at: f32| ((at + 0.5) as u32).clamp(start, start + length);
            let (low, high) = (edge(a[axis].min(b[axis])), edge(a[axis].max(b[axis])));
            (low < high).then_some((low, high - low))
        };
        let ((x, width), (y, height)) =
            span(0, self.crop.x, self.crop.width).zip(span(1, self.crop.y, self.crop.height))?;
        Some(Rect { x, y, width, height })
    }

    /// The name of the per-run parameter for the frame that is this input of a network.
    #[doc(hidden)] // For `bamako-kernels` and the runtime.
    pub fn parameter_name(input: usize) -> heapless::String<32> {
        heapless::format!("framing {input}").unwrap_or_default()
    }

    /// The parameter as the kernel declares it.
    #[doc(hidden)] // For `bamako-kernels`.
    pub fn to_argument(&self) -> impl ByValue + use<> {
        let (Self { frame, image, rotation, fit, crop }, [to_x, to_y]) = (*self, self.matrix());
        let (rotation, fit, content) = (rotation as u32, fit as u32, self.content());
        FramingParameter { version: VERSION, frame, image, rotation, fit, crop, content, to_x, to_y }
    }

    /// The parameter's bytes.
    #[doc(hidden)] // For the runtime.
    pub fn to_parameter(&self) -> heapless::Vec<u8, { size_of::<FramingParameter>() }> {
        let mut bytes = heapless::Vec::new();
        by_value::encode(&self.to_argument(), &mut |word| bytes.extend(word));
        bytes
    }

    /// The framing that a parameter's value holds, if it is one.
    #[doc(hidden)] // For `bamako-kernels` and the runtime.
    pub fn from_parameter(value: &[u8]) -> Option<Self> {
        let words: &[[u8; 4]; 11] = value.as_chunks().0.first_chunk()?;
        let [VERSION, fw, fh, iw, ih, turns, fit, x, y, width, height] = words.map(u32::from_le_bytes) else {
            return None;
        };
        let rotation =
            *[Rotation::None, Rotation::Quarter, Rotation::Half, Rotation::ThreeQuarters].get(turns as usize)?;
        let fit = *[Fit::Stretch, Fit::Letterbox].get(fit as usize)?;
        Self::new([fw, fh], [iw, ih], rotation, fit).ok()?.with_crop(Rect { x, y, width, height }).ok()
    }
}

impl fmt::Display for CropError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Rect { x, y, width, height }, [columns, rows]) = (self.crop, self.frame);
        let fault = if width == 0 || height == 0 { "is an empty part of" } else { "reaches outside" };
        write!(f, "the crop of {width}x{height} at ({x}, {y}) {fault} the {columns}x{rows} frame")
    }
}

impl core::error::Error for CropError {}
