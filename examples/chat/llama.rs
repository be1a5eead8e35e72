//! A decoder of the Llama family, such as SmolLM2, from weights with Hugging Face's names.
//!
//! The network takes any number of `tokens` up to [`CHUNK`], and gives the likeliest `next` one. The keys and values of
//! all earlier tokens are its state, so one network serves the prompt and each step after it.

use anyhow::{Context, Result, bail, ensure};
use bamako_model::{
    Activation, Binary, DataType, Extent, Graph, Layout, TensorId,
    kernels::{ArgExtreme, Attention, Concat, Gather, Rotary},
};
use safetensors::{Dtype, SafeTensors};
use serde_json::Value;

/// The most tokens of one run. A longer prompt takes several.
pub const CHUNK: usize = 64;

struct Builder<'a> {
    graph: Graph,
    weights: SafeTensors<'a>,
    /// Of the queries, and of the keys and values.
    heads: [usize; 2],
    depth: usize,
    epsilon: f32,
    past: Extent,
}

/// A network whose cache has room for `context` tokens.
pub fn build(config: &Value, safetensors: &[u8], context: usize) -> Result<Graph> {
    let is_plain = config["rope_scaling"].is_null() && config["attention_bias"] != true && config["mlp_bias"] != true;
    ensure!(config["model_type"] == "llama" && is_plain, "the model must be a Llama with no biases or rope scaling");
    let number =
        |name: &str| config[name].as_f64().filter(|&it| it > 0.0).context(format!("the model has no `{name}`"));
    let heads = [number("num_attention_heads")? as usize, number("num_key_value_heads")? as usize];
    let depth = (number("hidden_size")? / number("num_attention_heads")?) as usize;

    let mut graph = Graph::new(Layout::Nchw);
    let (new, past) = (graph.dimension("new", CHUNK)?, graph.dimension("past", context)?);
    let tokens = graph.sized_input("tokens", &[1.into(), new], DataType::I32)?;
    let (steps, first) = (graph.layer("positions").places(new)?, graph.length(past)?);
    let positions = graph.add(Binary::Add, &[steps, first])?;
    let (weights, epsilon) = (SafeTensors::deserialize(safetensors)?, number("rms_norm_eps")? as f32);
    let mut net = Builder { graph, weights, heads, depth, epsilon, past };
    let angles = net.angles(positions, context + CHUNK, number("rope_theta")? as f32)?;

    let embedding = net.weight("model.embed_tokens")?;
    let mut x = net.graph.add(Gather::along(0), &[embedding, tokens])?;
    for layer in 0..number("num_hidden_layers")? as usize {
        x = net.attention(x, &format!("model.layers.{layer}"), angles)?;
        x = net.feed_forward(x, &format!("model.layers.{layer}"))?;
    }
    let last = net.graph.layer("last token").constant(&[], DataType::I32, (-1i32).to_le_bytes().into())?;
    x = net.graph.add(Gather::along(1), &[x, last])?;
    x = net.norm(x, "model.norm")?;
    // Compiling finds that a look-up and a product read one matrix, and stores it once.
    let words = if config["tie_word_embeddings"] == true { embedding } else { net.weight("lm_head")? };
    let scores = net.graph.layer("lm_head").fully_connected(x, words, None)?;
    let next = net.graph.layer("next").add(ArgExtreme::new(1, true), &[scores])?;
    net.graph.output("next", next)?;
    Ok(net.graph)
}

impl Builder<'_> {
    /// The cosines and sines that turn the heads at these positions, each of which is below `count`.
    fn angles(&mut self, positions: TensorId, count: usize, theta: f32) -> Result<[TensorId; 2]> {
        let pairs = self.depth / 2;
        let angle = |index: usize| (index / pairs) as f32 * theta.powf((index % pairs) as f32 / pairs as f32).recip();
        let [cosines, sines] = [f32::cos, f32::sin].map(|function| {
            let values: Vec<_> = (0..count * pairs).map(angle).map(function).collect();
            let table = self.graph.floats(&[count, pairs], &values)?;
            self.graph.add(Gather::along(0), &[table, positions])
        });
        Ok([cosines?, sines?])
    }

    fn attention(&mut self, x: TensorId, layer: &str, [cosines, sines]: [TensorId; 2]) -> Result<TensorId> {
        let (normal, [own, shared]) = (self.norm(x, &format!("{layer}.input_layernorm"))?, self.heads);
        let mut heads = |name: &str, count: usize| -> Result<TensorId> {
            let projected = self.linear(normal, &format!("{layer}.self_attn.{name}_proj"))?;
            Ok(self.graph.split_heads(projected, count)?)
        };
        let (queries, keys, values) = (heads("q", own)?, heads("k", shared)?, heads("v", shared)?);

        self.graph.layer(&format!("{layer}.self_attn"));
        let queries = self.graph.rotary_embedding(Rotary::halves(self.depth), queries, cosines, sines)?;
        let keys = self.graph.rotary_embedding(Rotary::halves(self.depth), keys, cosines, sines)?;
        let keys = self.cached(keys, &format!("{layer}.keys"))?;
        let values = self.cached(values, &format!("{layer}.values"))?;
        let attention = Attention::causal((self.depth as f32).sqrt().recip());
        let mixed = self.graph.attention(attention, [queries, keys, values], None)?;
        let mixed = self.graph.join_heads(mixed)?;
        let change = self.linear(mixed, &format!("{layer}.self_attn.o_proj"))?;
        Ok(self.graph.add(Binary::Add, &[x, change])?)
    }

    /// The heads of all earlier tokens and then the `new` ones, which are written to the end of a state.
    fn cached(&mut self, new: TensorId, name: &str) -> Result<TensorId> {
        let extents = [1.into(), self.heads[1].into(), self.past, self.depth.into()];
        let cache = self.graph.state(name, &extents, DataType::F32)?;
        let all = self.graph.add(Concat::new(2), &[cache, new])?;
        self.graph.update_state(cache, all)?;
        Ok(all)
    }

    fn feed_forward(&mut self, x: TensorId, layer: &str) -> Result<TensorId> {
        let normal = self.norm(x, &format!("{layer}.post_attention_layernorm"))?;
        let gate = self.linear(normal, &format!("{layer}.mlp.gate_proj"))?;
        let gate = self.graph.add(Activation::Swish { beta: 1.0 }, &[gate])?;
        let wide = self.linear(normal, &format!("{layer}.mlp.up_proj"))?;
        let gated = self.graph.add(Binary::Mul, &[gate, wide])?;
        let change = self.linear(gated, &format!("{layer}.mlp.down_proj"))?;
        Ok(self.graph.add(Binary::Add, &[x, change])?)
    }

    fn norm(&mut self, x: TensorId, name: &str) -> Result<TensorId> {
        let weight = self.weight(name)?;
        Ok(self.graph.rms_norm(x, weight, self.epsilon)?)
    }

    fn linear(&mut self, x: TensorId, name: &str) -> Result<TensorId> {
        let weights = self.weight(name)?;
        Ok(self.graph.fully_connected(x, weights, None)?)
    }

    /// The weights of a layer, whose name the operators that follow then have.
    fn weight(&mut self, layer: &str) -> Result<TensorId> {
        let tensor = self.weights.tensor(&format!("{layer}.weight"))?;
        let bytes = match tensor.dtype() {
            Dtype::F32 => tensor.data().into(),
            // A bfloat16 is the upper half of a float.
            Dtype::BF16 => tensor.data().as_chunks().0.iter().flat_map(|&[low, high]| [0, 0, low, high]).collect(),
            other => bail!("the weights of `{layer}` are {other}, and not F32 or BF16"),
        };
        Ok(self.graph.layer(layer).constant(tensor.shape(), DataType::F32, bytes)?)
    }
}
