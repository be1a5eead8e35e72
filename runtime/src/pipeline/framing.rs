//! Setting the crop and the frame of an input stage.

use bamako_core::{FrameGeometry, Framing, GeometryParameter, Rect};

use crate::{Error, Result, pipeline::Pipeline};

impl Pipeline {
    pub fn framing(&self, input: usize) -> Result<Framing> {
        let framing = self.parameter(&Framing::parameter_name(input)).and_then(Framing::from_parameter);
        framing.ok_or_else(|| Error::not_found("frame input", input))
    }

    pub fn set_crop(&mut self, input: usize, crop: Rect) -> Result<Framing> {
        let framing = self.framing(input)?.with_crop(crop).map_err(Error::Crop)?;
        self.set_parameter(&Framing::parameter_name(input), &framing.to_parameter()).map(|()| framing)
    }

    pub fn set_frame(&mut self, input: usize, frame: FrameGeometry) -> Result<()> {
        let name = GeometryParameter::name(input);
        let changed = self.parameter(&name).and_then(|present| GeometryParameter::changed(present, frame));
        let bytes = changed.ok_or_else(|| Error::not_found("resizable frame input", input))?.map_err(Error::Frame)?;
        // A stage that makes a batch of crops has no framing.
        if let Some(framing) = self.parameter(&Framing::parameter_name(input)).and_then(Framing::from_parameter) {
            let whole = framing.with_frame(frame.size).map_err(Error::Crop)?;
            self.set_parameter(&Framing::parameter_name(input), &whole.to_parameter())?;
        }
        self.set_parameter(&name, &bytes)
    }

    fn parameter(&self, wanted: &str) -> Option<&[u8]> {
        self.kernels.parameters().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }
}
