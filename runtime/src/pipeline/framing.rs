//! Setting the crop of an input stage.

use bamako_core::{Framing, Rect};

use crate::{Error, Result, pipeline::Pipeline};

impl Pipeline {
    pub fn framing(&self, input: usize) -> Result<Framing> {
        let wanted = Framing::parameter_name(input);
        let value = self.kernels.parameters().find(|(name, _)| *name == wanted.as_str());
        value
            .and_then(|(_, value)| Framing::from_parameter(value))
            .ok_or_else(|| Error::not_found("frame input", input))
    }

    pub fn set_crop(&mut self, input: usize, crop: Rect) -> Result<Framing> {
        let framing = self.framing(input)?.with_crop(crop).map_err(Error::Crop)?;
        self.set_parameter(&Framing::parameter_name(input), &framing.to_parameter()).map(|()| framing)
    }
}
