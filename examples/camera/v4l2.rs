//! A V4L2 capture device, whose buffers the GPU imports as dma-bufs. It has not been run on a real camera.
//!
//! Webcams offer the single-planar API. The RK3588's camera and HDMI drivers offer only the multi-planar one, in which a
//! format such as NV12 still lies in a single plane of memory.

use std::{
    fs::File,
    os::fd::{AsFd, OwnedFd},
    path::Path,
};

use anyhow::{Context as _, Result, bail, ensure};
use bamako::{
    Buffer, CacheSync, Context, Tensor,
    kernels::{ColourMatrix, ColourRange, Frame, PixelFormat},
};
use v4l2r::{
    Colorspace, Format, Quantization, QueueType, YCbCrEncoding,
    bindings::v4l2_format,
    ioctl::{self, Capabilities, ExpbufFlags, MemoryConsistency, V4l2Buffer},
    memory::MemoryType,
};

use crate::{BUFFERS, Source};

pub struct Camera {
    device: File,
    queue: QueueType,
    frame: Frame,
    buffers: Vec<Tensor>,
}

impl Camera {
    /// Starts capturing. The driver may choose another size, and an HDMI input keeps the format of its signal.
    pub fn open(context: &Context, path: &Path, size: [u32; 2]) -> Result<Self> {
        let mut device = File::options().read(true).write(true).open(path)?;
        let offered = ioctl::querycap::<ioctl::Capability>(&device).context("it is no V4L2 device")?.device_caps();
        let queue = match offered {
            _ if offered.contains(Capabilities::VIDEO_CAPTURE_MPLANE) => QueueType::VideoCaptureMplane,
            _ if offered.contains(Capabilities::VIDEO_CAPTURE) => QueueType::VideoCapture,
            _ => bail!("it captures no video"),
        };
        let frame = negotiate(&mut device, queue, size)?;

        let count: usize =
            ioctl::reqbufs(&device, queue, MemoryType::Mmap, BUFFERS as u32, MemoryConsistency::empty())?;
        ensure!(count >= 3, "it gives only {count} buffers");
        let mut camera = Self { device, queue, frame, buffers: Vec::new() };
        for index in 0..count {
            let described: V4l2Buffer = ioctl::querybuf(&camera.device, queue, index)?;
            let bytes = *described.get_first_plane().length as usize;
            let flags = ExpbufFlags::RDWR | ExpbufFlags::CLOEXEC;
            let dma_buf: OwnedFd = ioctl::expbuf(&camera.device, queue, index, 0, flags)?;
            // SAFETY: the dma-buf has so many bytes, and the camera writes to it only while no job reads it.
            let buffer = unsafe { Buffer::import_dma_buf(context, dma_buf.as_fd(), bytes, CacheSync::Application) }?;
            camera.buffers.push(Tensor::in_buffer(&buffer, frame.info()?)?);
            camera.give_back(index)?;
        }
        ioctl::streamon(&camera.device, queue)?;
        Ok(camera)
    }
}

impl Source for Camera {
    fn frame(&self) -> Frame {
        self.frame
    }

    fn take(&mut self) -> Result<Option<(usize, Tensor)>> {
        loop {
            let filled: V4l2Buffer = ioctl::dqbuf(&self.device, self.queue).context("the camera gives no frame")?;
            let (index, start) = (filled.index() as usize, filled.get_first_plane().data_offset.copied());
            ensure!(start.unwrap_or(0) == 0, "the camera puts other data before its pixels");
            if !filled.has_error() {
                return Ok(Some((index, self.buffers[index].clone())));
            }
            self.give_back(index)?;
        }
    }

    fn give_back(&mut self, buffer: usize) -> Result<()> {
        Ok(ioctl::qbuf::<_, ()>(&self.device, V4l2Buffer::new(self.queue, buffer as u32, MemoryType::Mmap))?)
    }
}

/// Asks for a size in the device's present format, or in NV12 if the input stage cannot read that.
fn negotiate(device: &mut File, queue: QueueType, [width, height]: [u32; 2]) -> Result<Frame> {
    let present: Format = ioctl::g_fmt(device, queue)?;
    let pixelformat = if pixel_format(&present).is_some() { present.pixelformat } else { b"NV12".into() };
    let wanted = Format { width, height, pixelformat, plane_fmt: Vec::new() };
    let answer: v4l2_format = ioctl::s_fmt(device, (queue, &wanted))?;

    let chosen = Format::try_from(answer)?;
    let (Some(format), [plane]) = (pixel_format(&chosen), &chosen.plane_fmt[..]) else {
        bail!("it gives {}, which the input stage does not read", chosen.pixelformat);
    };
    let mut frame = Frame::new(format, chosen.width, chosen.height).with_pitch(plane.bytesperline as usize);
    (frame.matrix, frame.range) = colours(&answer, queue);
    Ok(frame)
}

fn pixel_format(format: &Format) -> Option<PixelFormat> {
    Some(match &format.pixelformat.to_fourcc() {
        b"NV12" => PixelFormat::Nv12,
        b"NV21" => PixelFormat::Nv21,
        b"NV16" => PixelFormat::Nv16,
        b"NV24" => PixelFormat::Nv24,
        b"YU12" => PixelFormat::I420,
        b"YUYV" => PixelFormat::Yuyv,
        b"RGB3" => PixelFormat::Rgb,
        b"BGR3" => PixelFormat::Bgr,
        b"AB24" => PixelFormat::Rgba,
        b"GREY" => PixelFormat::Grey,
        _ => return None,
    })
}

/// Where a driver names no encoding or range, they follow from its colour space.
fn colours(format: &v4l2_format, queue: QueueType) -> (ColourMatrix, ColourRange) {
    // SAFETY: the queue's type says which member of the union the driver has filled.
    let [space, encoding, range] = unsafe {
        let (single, multi) = (format.fmt.pix, format.fmt.pix_mp);
        match queue {
            QueueType::VideoCapture => [single.colorspace, single.__bindgen_anon_1.ycbcr_enc, single.quantization],
            _ => [multi.colorspace, multi.__bindgen_anon_1.ycbcr_enc.into(), multi.quantization.into()],
        }
    };
    let matrix = match (YCbCrEncoding::n(encoding), Colorspace::n(space)) {
        (Some(YCbCrEncoding::E709), _) | (Some(YCbCrEncoding::Default), Some(Colorspace::Rec709)) => {
            ColourMatrix::Bt709
        }
        _ => ColourMatrix::Bt601,
    };
    let range = match (Quantization::n(range), Colorspace::n(space)) {
        (Some(Quantization::FullRange), _) | (Some(Quantization::Default), Some(Colorspace::Jpeg)) => ColourRange::Full,
        _ => ColourRange::Limited,
    };
    (matrix, range)
}
