//! A model, while it is described and once it is finished.

use std::{collections::HashSet, sync::Arc};

use crate::{
    error::{Code, Result, bad_data, require},
    memory::Buffer,
    operand::Type,
    operations::Operation,
};

/// `ANeuralNetworksModel`.
#[derive(Debug, Default)]
pub struct Model {
    /// Shared with compilations, which may outlive the model.
    definition: Arc<Definition>,
    is_finished: bool,
}

#[derive(Debug, Default)]
pub struct Definition {
    pub operands: Vec<Operand>,
    /// Once the model is finished, each comes after those whose results it reads.
    pub operations: Vec<Operation>,
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub is_relaxed: bool,
}

#[derive(Debug)]
pub struct Operand {
    pub declared: Type,
    pub value: Value,
}

#[derive(Debug)]
pub enum Value {
    /// An input, or an operation's result.
    Variable,
    Constant(Vec<u8>),
    Omitted,
}

impl Model {
    pub(crate) fn edit(&mut self) -> Result<&mut Definition> {
        let open = Arc::get_mut(&mut self.definition).filter(|_| !self.is_finished);
        open.ok_or_else(|| Code::BadState.because("the model is finished"))
    }

    pub(crate) fn finish(&mut self) -> Result {
        self.edit()?.sort()?;
        self.is_finished = true;
        Ok(())
    }

    pub(crate) fn finished(&self) -> Result<Arc<Definition>> {
        self.is_finished
            .then(|| self.definition.clone())
            .ok_or_else(|| Code::BadState.because("the model is not finished"))
    }
}

impl Definition {
    /// Copies a constant, whatever its size, so that nothing of the application's must outlive this call.
    ///
    /// # Safety
    /// As [`Buffer::read`].
    pub unsafe fn set_value(&mut self, index: i32, buffer: Option<Buffer>) -> Result {
        let index = self.index(index.into())?;
        let is_port = self.inputs.contains(&index) || self.outputs.contains(&index);
        require(!is_port, "an input or output of the model cannot be a constant")?;
        let operand = &mut self.operands[index];
        operand.value = match buffer {
            Some(buffer) => {
                operand.declared.check_length(buffer.length())?;
                // SAFETY: the caller's promise.
                Value::Constant(unsafe { buffer.read() }.to_vec())
            }
            None => Value::Omitted,
        };
        Ok(())
    }

    pub fn add_operation(&mut self, code: i32, inputs: &[u32], outputs: &[u32]) -> Result {
        let (inputs, outputs) = (self.indices(inputs)?, self.indices(outputs)?);
        let operation = Operation::new(code, self.operations.len(), inputs, outputs, &self.operands)?;
        self.operations.push(operation);
        Ok(())
    }

    pub fn identify_inputs_and_outputs(&mut self, inputs: &[u32], outputs: &[u32]) -> Result {
        let (inputs, outputs, mut seen) = (self.indices(inputs)?, self.indices(outputs)?, HashSet::new());
        for &index in inputs.iter().chain(&outputs) {
            require(seen.insert(index), format_args!("operand {index} is listed twice"))?;
            require(self.is_variable(index), format_args!("operand {index} is a constant"))?;
        }
        (self.inputs, self.outputs) = (inputs, outputs);
        Ok(())
    }

    pub fn is_variable(&self, index: usize) -> bool {
        matches!(self.operands[index].value, Value::Variable)
    }

    fn index(&self, index: i64) -> Result<usize> {
        let found = usize::try_from(index).ok().filter(|&index| index < self.operands.len());
        found.map_or_else(|| bad_data(format_args!("there is no operand {index}")), Ok)
    }

    fn indices(&self, indices: &[u32]) -> Result<Vec<usize>> {
        indices.iter().map(|&index| self.index(index.into())).collect()
    }

    /// Checks that each operand has one source, and puts the operations in an order in which they can run.
    fn sort(&mut self) -> Result {
        let mut is_ready: Vec<_> = (0..self.operands.len()).map(|index| !self.is_variable(index)).collect();
        self.inputs.iter().for_each(|&index| is_ready[index] = true);
        let (mut waiting, mut sorted) = (self.operations.clone(), Vec::new());
        while let Some(first) = waiting.first().map(ToString::to_string) {
            let (count, mut later) = (waiting.len(), Vec::new());
            for operation in waiting {
                if !operation.inputs.iter().all(|&index| is_ready[index]) {
                    later.push(operation);
                    continue;
                }
                for &index in &operation.outputs {
                    require(!is_ready[index], format_args!("{operation} writes operand {index}, which has a value"))?;
                    is_ready[index] = true;
                }
                sorted.push(operation);
            }
            require(later.len() < count, format_args!("{first} reads an operand that never gets a value"))?;
            waiting = later;
        }
        require(!self.outputs.is_empty(), "the model has no outputs")?;
        require(self.outputs.iter().all(|&index| is_ready[index]), "no operation writes one of the outputs")?;
        self.operations = sorted;
        Ok(())
    }
}
