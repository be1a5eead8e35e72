//! Plain descriptions: of a tensor, and of a crop.

use std::array;

use bamako::core::{Element, MAX_RANK};
use strum::FromRepr;

use crate::{
    arguments::{enum_value, invalid},
    status::Result,
};

/// What a tensor's elements are.
#[repr(C)]
#[derive(Clone, Copy, FromRepr, PartialEq)]
pub enum DataType {
    F32 = 1,
    F16 = 2,
    I8 = 3,
    U8 = 4,
    I32 = 5,
    I64 = 6,
    /// One byte: 0 or 1.
    Bool = 7,
    I16 = 8,
    U16 = 9,
    U32 = 10,
    U64 = 11,
}

const DATA_TYPES: [(DataType, bamako::DataType); 11] = [
    (DataType::F32, bamako::DataType::F32),
    (DataType::F16, bamako::DataType::F16),
    (DataType::I8, bamako::DataType::I8),
    (DataType::U8, bamako::DataType::U8),
    (DataType::I32, bamako::DataType::I32),
    (DataType::I64, bamako::DataType::I64),
    (DataType::Bool, bamako::DataType::Bool),
    (DataType::I16, bamako::DataType::I16),
    (DataType::U16, bamako::DataType::U16),
    (DataType::U32, bamako::DataType::U32),
    (DataType::U64, bamako::DataType::U64),
];

/// What the four axes of an image or a filter mean.
#[repr(C)]
#[derive(FromRepr)]
pub enum Layout {
    Nhwc = 0,
    Nchw = 1,
}

/// A strided array. Start from zeros.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TensorInfo {
    /// A BamakoDataType.
    pub data_type: u32,
    /// A BamakoLayout.
    pub layout: u32,
    /// A stored `q` means `scale * (q - zero_point)`. The scale is 0 where the tensor is not quantized.
    pub scale: f32,
    pub zero_point: i32,
    /// The number of axes, at most 6.
    pub rank: usize,
    /// Each axis's extent, the outermost first.
    pub shape: [usize; 8],
    /// The distance between neighbours on each axis, in elements. All zeros mean row-major order with no gaps.
    pub strides: [isize; 8],
    /// The elements in the buffer before the first.
    pub offset: usize,
}

impl TensorInfo {
    pub fn element(&self) -> Result<Element> {
        let wanted = |number| DATA_TYPES.into_iter().find(|(ours, _)| Some(*ours) == DataType::from_repr(number));
        let (_, data_type) = enum_value(wanted, self.data_type, "data type")?;
        Ok(match self.scale {
            0.0 if self.zero_point == 0 => data_type.into(),
            scale => Element::quantized(data_type, scale, self.zero_point)?,
        })
    }

    pub fn read(&self) -> Result<bamako::TensorInfo> {
        if self.rank > MAX_RANK {
            return Err(invalid(format!("a tensor has at most {MAX_RANK} axes, and not {}", self.rank)));
        }
        let layout = match enum_value(Layout::from_repr, self.layout, "layout")? {
            Layout::Nhwc => bamako::Layout::Nhwc,
            Layout::Nchw => bamako::Layout::Nchw,
        };
        let packed = bamako::TensorInfo::new(&self.shape[..self.rank], self.element()?)?.with_layout(layout);
        let strides = &self.strides[..self.rank];
        Ok(packed.with_strides(
            if strides.iter().all(|&stride| stride == 0) { packed.strides() } else { strides },
            self.offset,
        )?)
    }
}

impl From<&bamako::TensorInfo> for TensorInfo {
    fn from(info: &bamako::TensorInfo) -> Self {
        let data_type = DATA_TYPES.into_iter().find(|(_, theirs)| *theirs == info.data_type());
        Self {
            data_type: data_type.map_or(0, |(ours, _)| ours as u32),
            layout: if info.layout() == bamako::Layout::Nchw { Layout::Nchw } else { Layout::Nhwc } as u32,
            scale: info.quantization().map_or(0.0, |quantization| quantization.scale),
            zero_point: info.quantization().map_or(0, |quantization| quantization.zero_point),
            rank: info.rank(),
            shape: array::from_fn(|axis| info.shape().get(axis).copied().unwrap_or_default()),
            strides: array::from_fn(|axis| info.strides().get(axis).copied().unwrap_or_default()),
            offset: info.offset(),
        }
    }
}

/// A rectangle of pixels.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl From<Rect> for bamako::Rect {
    fn from(Rect { x, y, width, height }: Rect) -> Self {
        Self { x, y, width, height }
    }
}

impl From<bamako::Rect> for Rect {
    fn from(bamako::Rect { x, y, width, height }: bamako::Rect) -> Self {
        Self { x, y, width, height }
    }
}

/// How a network's image lies in a camera's frame.
#[repr(C)]
pub struct Framing {
    /// The part of the frame that is used.
    pub crop: Rect,
    /// The part of the image that shows it. The rest is a letterbox's bars.
    pub content: Rect,
    /// Times the image's point (x, y, 1), it gives the frame's point.
    pub to_frame: [[f32; 3]; 2],
}

impl From<bamako::Framing> for Framing {
    fn from(framing: bamako::Framing) -> Self {
        Self { crop: framing.crop().into(), content: framing.content().into(), to_frame: framing.matrix() }
    }
}
