//! Files from Hugging Face, each downloaded once into the user's cache folder.

use std::{fs, io::Read, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use ureq::{
    Agent,
    tls::{RootCerts, TlsConfig},
};

pub fn fetch(model: &str, file: &str) -> Result<Vec<u8>> {
    let models = dirs::cache_dir().context("there is no cache folder; set HOME")?.join("bamako/models");
    let path = models.join(model).join(file);
    if let Ok(bytes) = fs::read(&path) {
        return Ok(bytes);
    }
    let url = format!("https://huggingface.co/{model}/resolve/main/{file}");
    let bytes = download(&url, file).with_context(|| format!("cannot download {url} to {}", path.display()))?;
    let folder = path.parent().unwrap_or(&models);
    fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
    bamako::write_atomically(path, &bytes)?;
    Ok(bytes)
}

fn download(url: &str, title: &str) -> Result<Vec<u8>> {
    #[expect(deprecated, reason = "it lacks post-quantum keys, which public files do not need, and builds far sooner")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    // The system's certificates, so that a company's proxy is trusted here if it is elsewhere.
    let tls =
        TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(cryptography);
    let agent: Agent =
        Agent::config_builder().tls_config(tls.build()).timeout_connect(Some(Duration::from_secs(30))).build().into();
    let body = agent.get(url).call()?.into_body();

    let style = ProgressStyle::with_template("{msg} {bar:30} {bytes}/{total_bytes}")?;
    let bar = ProgressBar::new(body.content_length().unwrap_or(0)).with_style(style).with_message(title.to_string());
    let mut bytes = Vec::new();
    bar.wrap_read(body.into_reader()).read_to_end(&mut bytes)?;
    bar.finish_and_clear();
    Ok(bytes)
}
