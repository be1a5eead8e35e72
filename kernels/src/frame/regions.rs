//! The parts of a frame that become a batch of crops.

use bamako_core::{Fit, Rotation, TensorInfo};
use libm::{floorf, fmaf};

use super::InputStage;
use crate::{Error, Operand, error::require};

/// A half, and a little more, so that a tie rounds up though a device's division is not exact.
const ROUNDING: f32 = 0.501;

/// How a tensor of floats names the crops of a frame. Each crop may pass the frame's edge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Regions {
    /// A row of (left, top, right, bottom) for each crop, in the frame's pixels. Right and bottom lie just outside it.
    Boxes,
    /// The same, followed by a score and a class, as a detection stage gives them.
    Detections,
    /// A 2x3 matrix for each crop, which takes a point of the frame to the image, as for OpenCV's `warpAffine`.
    Warps,
}

impl Regions {
    /// The shape of one crop's part of the tensor.
    pub const fn shape(self) -> &'static [usize] {
        match self {
            Self::Boxes => &[4],
            Self::Detections => &[6],
            Self::Warps => &[2, 3],
        }
    }
}

impl InputStage {
    pub(super) fn check_regions(&self, kind: Regions, tensor: &TensorInfo) -> Result<(), Error> {
        let fits = tensor.shape().split_first() == Some((&self.images, kind.shape()));
        require(fits, "each image needs one region: a box of 4 values, a detection of 6, or a warp of 2x3")?;
        if !tensor.data_type().is_float() {
            return Err(Error::Type(tensor.data_type()));
        }
        require(self.crop.is_none(), "a stage with regions takes no other crop")?;
        let is_plain = self.rotation == Rotation::None && self.fit == Fit::Stretch;
        require(is_plain || kind != Regions::Warps, "a warp takes neither a rotation nor a letterbox")
    }

    /// The colour of a pixel of one crop's image.
    pub(super) fn crop_colour(&self, inputs: &[Operand], crop: usize, pixel: [f32; 2]) -> [f32; 3] {
        let point = if self.regions == Some(Regions::Warps) {
            point_in_warp([0, 1].map(|i| [0, 1, 2].map(|j| inputs[1].get(&[crop, i, j]).float())), pixel)
        } else {
            let corners = [0, 2].map(|i| [i, i + 1].map(|j| inputs[1].get(&[crop, j]).float()));
            self.point_in_box(corners, pixel).unwrap_or([-1.0; 2])
        };
        // `max` also takes NaN outside.
        let point = [0, 1].map(|axis| point[axis].max(-1.0).min(self.frame.size[axis] as f32));
        [[0, 0], [1, 0], [0, 1], [1, 1]].into_iter().fold([0.0; 3], |colour, tap| {
            let [x, y] = [0, 1].map(|axis| floorf(point[axis]) as i32 + tap[axis]);
            let is_inside = (x as u32) < self.frame.size[0] && (y as u32) < self.frame.size[1];
            let own = match is_inside {
                true => self.to_colour(self.components_at(&inputs[0], x as usize, y as usize)),
                false => self.bars.map(f32::from),
            };
            let [across, down] = [0, 1].map(|axis| {
                let weight = point[axis] - floorf(point[axis]);
                if tap[axis] == 1 { weight } else { 1.0 - weight }
            });
            [0, 1, 2].map(|channel| fmaf(own[channel], across * down, colour[channel]))
        })
    }

    /// The point of the frame under a pixel of the image, unless that lies in a bar. Pixels' centres are whole numbers.
    fn point_in_box(&self, [low, high]: [[f32; 2]; 2], pixel: [f32; 2]) -> Option<[f32; 2]> {
        let (size, image) = ([0, 1].map(|axis| high[axis] - low[axis]), self.image_size().map(|side| side as f32));
        let is_sideways = matches!(self.rotation, Rotation::Quarter | Rotation::ThreeQuarters);
        let turned = if is_sideways { [size[1], size[0]] } else { size };
        let share @ [x, y] = [0, 1].map(|axis| {
            let proportional = floorf(turned[axis] * image[1 - axis] / turned[1 - axis] + ROUNDING).max(1.0);
            let shown = if self.fit == Fit::Stretch { image[axis] } else { proportional.min(image[axis]) };
            (pixel[axis] + 0.5 - floorf((image[axis] - shown) / 2.0)) / shown
        });
        let along = match self.rotation {
            Rotation::None => [x, y],
            Rotation::Quarter => [y, 1.0 - x],
            Rotation::Half => [1.0 - x, 1.0 - y],
            Rotation::ThreeQuarters => [1.0 - y, x],
        };
        let has_area = size.iter().all(|&side| side > 0.0 && side.is_finite());
        let is_shown = has_area && share.iter().all(|&share| share > 0.0 && share < 1.0);
        let point = |axis: usize| fmaf(along[axis], size[axis], low[axis] - 0.5).min(high[axis] - 1.0).max(low[axis]);
        is_shown.then(|| [0, 1].map(point))
    }
}

/// The same for a warp, which is inverted for that.
fn point_in_warp([to_x, to_y]: [[f32; 3]; 2], pixel: [f32; 2]) -> [f32; 2] {
    let (x, y) = (pixel[0] - to_x[2], pixel[1] - to_y[2]);
    let determinant = to_x[0] * to_y[1] - to_x[1] * to_y[0];
    [to_y[1] * x - to_x[1] * y, to_x[0] * y - to_y[0] * x].map(|value| value / determinant)
}
