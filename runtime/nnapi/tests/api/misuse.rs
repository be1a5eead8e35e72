//! Each wrong call gets its code, and the object works afterwards.

use std::{
    fs::File,
    os::fd::AsRawFd,
    ptr::{null, null_mut},
};

use neuralnetworks::*;

use crate::client::*;

fn file(size: u64) -> File {
    let file = tempfile::tempfile().unwrap();
    file.set_len(size).unwrap();
    file
}

#[test]
fn null_pointers() {
    let (file, mut model, compiled) = (file(8), sum(&[2]), compile(sum(&[2]), &[0, 1], &[3]));
    let (memory, mut run) = (memory(8, READ_WRITE, file.as_raw_fd(), 0).unwrap(), execution(Some(&compiled)).unwrap());
    let (list, mut values) = ([0u32].as_ptr(), [0f32; 2]);
    let (buffer, scalar) = (values.as_mut_ptr().cast(), typed(INT, &[]));
    let no_dimensions = OperandType { dimensions: null(), ..typed(FLOATS, &[2]) };
    // SAFETY: each pointer is null or valid, and nothing is started.
    let codes = unsafe {
        [
            ANeuralNetworksMemory_createFromFd(8, READ, file.as_raw_fd(), 0, null_mut()),
            ANeuralNetworksModel_create(null_mut()),
            ANeuralNetworksModel_finish(None),
            ANeuralNetworksModel_addOperand(None, Some(&scalar)),
            ANeuralNetworksModel_addOperand(Some(&mut model), None),
            ANeuralNetworksModel_addOperand(Some(&mut model), Some(&no_dimensions)),
            ANeuralNetworksModel_setOperandValue(None, 0, buffer, 8),
            ANeuralNetworksModel_setOperandValue(Some(&mut model), 0, null(), 8),
            ANeuralNetworksModel_setOperandValueFromMemory(None, 0, Some(&memory), 0, 8),
            ANeuralNetworksModel_setOperandValueFromMemory(Some(&mut model), 0, None, 0, 8),
            ANeuralNetworksModel_addOperation(None, RELU, 1, list, 1, list),
            ANeuralNetworksModel_addOperation(Some(&mut model), RELU, 1, null(), 1, list),
            ANeuralNetworksModel_addOperation(Some(&mut model), RELU, 1, list, 1, null()),
            ANeuralNetworksModel_identifyInputsAndOutputs(None, 1, list, 1, list),
            ANeuralNetworksModel_identifyInputsAndOutputs(Some(&mut model), 1, null(), 1, list),
            ANeuralNetworksModel_identifyInputsAndOutputs(Some(&mut model), 1, list, 1, null()),
            ANeuralNetworksModel_relaxComputationFloat32toFloat16(None, true),
            compilation(None).err().unwrap(),
            ANeuralNetworksCompilation_create(Some(&model), null_mut()),
            ANeuralNetworksCompilation_setPreference(None, 0),
            ANeuralNetworksCompilation_finish(None),
            execution(None).err().unwrap(),
            ANeuralNetworksExecution_create(Some(&compiled), null_mut()),
            ANeuralNetworksExecution_setInput(None, 0, None, buffer, 8),
            ANeuralNetworksExecution_setInput(Some(&mut run), 0, None, null(), 8),
            ANeuralNetworksExecution_setOutput(None, 0, None, buffer, 8),
            ANeuralNetworksExecution_setOutput(Some(&mut run), 0, None, null_mut(), 8),
            ANeuralNetworksExecution_setInputFromMemory(None, 0, None, Some(&memory), 0, 8),
            ANeuralNetworksExecution_setInputFromMemory(Some(&mut run), 0, None, None, 0, 8),
            ANeuralNetworksExecution_setOutputFromMemory(None, 0, None, Some(&memory), 0, 8),
            ANeuralNetworksExecution_setOutputFromMemory(Some(&mut run), 0, None, None, 0, 8),
            start(None).err().unwrap(),
            ANeuralNetworksExecution_startCompute(Some(&mut run), null_mut()),
            ANeuralNetworksEvent_wait(None),
        ]
    };
    assert_eq!(codes, [NULL; 34]);
    ANeuralNetworksMemory_free(None);
    ANeuralNetworksModel_free(None);
    ANeuralNetworksCompilation_free(None);
    ANeuralNetworksExecution_free(None);
    ANeuralNetworksEvent_free(None);
    compile(model, &[0, 1], &[3]);
}

#[test]
fn memory_must_lie_in_a_file_that_allows_it() {
    let file = file(8);
    let fd = file.as_raw_fd();
    for (size, protection, fd, offset) in
        [(0, READ, fd, 0), (8, READ, -1, 0), (8, 64, fd, 0), (8, READ, fd, 1), (8, READ, fd, usize::MAX)]
    {
        assert_eq!(memory(size, protection, fd, offset).err(), Some(BAD_DATA));
    }
    let named = tempfile::NamedTempFile::new().unwrap();
    named.as_file().set_len(8).unwrap();
    let read_only = File::open(named.path()).unwrap();
    assert_eq!(memory(8, READ_WRITE, read_only.as_raw_fd(), 0).err(), Some(UNMAPPABLE));
}

#[test]
fn a_model_refuses_bad_data_and_stays_usable() {
    let (file, mut model) = (file(8), sum(&[2]));
    let (memory, bytes) = (memory(8, READ, file.as_raw_fd(), 0).unwrap(), typed(BYTES, &[2]));
    let meanings =
        [(0.0, 0), (f32::NAN, 0), (1.0, 256)].map(|(scale, zero_point)| OperandType { scale, zero_point, ..bytes });
    for wrong in [typed(6, &[]), typed(INT, &[1]), typed(FLOATS, &[u32::MAX; 4])].iter().chain(&meanings) {
        // SAFETY: the dimensions are constants.
        assert_eq!(unsafe { ANeuralNetworksModel_addOperand(Some(&mut model), Some(wrong)) }, BAD_DATA);
    }
    for (index, offset, length) in [(4, 0, 8), (0, 0, 4), (0, 4, 8), (0, usize::MAX, 8)] {
        // SAFETY: nothing writes the file.
        let code = unsafe {
            ANeuralNetworksModel_setOperandValueFromMemory(Some(&mut model), index, Some(&memory), offset, length)
        };
        assert_eq!(code, BAD_DATA);
    }
    let codes = [
        set(&mut model, -1, &[0]),
        set(&mut model, 4, &[0]),
        set(&mut model, 2, &[0, 0]),
        operation(&mut model, -1, &[0], &[3]),
        operation(&mut model, 38, &[0], &[3]),
        operation(&mut model, RELU, &[4], &[3]),
        operation(&mut model, RELU, &[2], &[3]),
        operation(&mut model, RELU, &[0], &[2]),
        operation(&mut model, ADD, &[0, 1, 1], &[3]),
        identify(&mut model, &[0, 4], &[3]),
        identify(&mut model, &[0, 0], &[3]),
        identify(&mut model, &[0, 2], &[3]),
        ANeuralNetworksModel_finish(Some(&mut model)),
    ];
    assert_eq!(codes, [BAD_DATA; 13]);
    for code in 0..38 {
        assert_eq!([operation(&mut model, code, &[], &[3]), operation(&mut model, code, &[0], &[])], [BAD_DATA; 2]);
    }
    assert_eq!(run(&compile(model, &[0, 1], &[3]), &[&[1f32, 2.0], &[3.0, 4.0]], None, 2), Ok(vec![4f32, 6.0]));
}

#[test]
fn each_operand_needs_one_source() {
    let (cycle, twice, unwritten) = (&[(1, 2), (2, 1)][..], &[(0, 1), (0, 1)][..], &[(0, 2)][..]);
    for edges in [cycle, twice, unwritten] {
        let mut model = model(&[(FLOATS, &[2][..]); 3]);
        edges.iter().for_each(|&(from, to)| assert_eq!(operation(&mut model, RELU, &[from], &[to]), 0));
        assert_eq!([identify(&mut model, &[0], &[1]), ANeuralNetworksModel_finish(Some(&mut model))], [0, BAD_DATA]);
    }
}

#[test]
fn calls_must_come_in_order() {
    let (file, mut model) = (file(8), sum(&[2]));
    let memory = memory(8, READ, file.as_raw_fd(), 0).unwrap();
    assert_eq!(compilation(Some(&model)).err(), Some(BAD_STATE));
    assert_eq!([identify(&mut model, &[0, 1], &[3]), ANeuralNetworksModel_finish(Some(&mut model))], [0; 2]);
    // SAFETY: no call takes a raw pointer.
    let codes = unsafe {
        [
            ANeuralNetworksModel_addOperand(Some(&mut model), Some(&typed(INT, &[]))),
            ANeuralNetworksModel_setOperandValueFromMemory(Some(&mut model), 0, Some(&memory), 0, 8),
            set(&mut model, 2, &[0]),
            operation(&mut model, RELU, &[0], &[3]),
            identify(&mut model, &[0, 1], &[3]),
            ANeuralNetworksModel_relaxComputationFloat32toFloat16(Some(&mut model), true),
            ANeuralNetworksModel_finish(Some(&mut model)),
        ]
    };
    assert_eq!(codes, [BAD_STATE; 7]);

    let mut compilation = compilation(Some(&model)).unwrap();
    assert_eq!(execution(Some(&compilation)).err(), Some(BAD_STATE));
    let codes =
        [-1, 3, 2].map(|preference| ANeuralNetworksCompilation_setPreference(Some(&mut compilation), preference));
    assert_eq!(codes, [BAD_DATA, BAD_DATA, 0]);
    assert_eq!([(); 2].map(|()| ANeuralNetworksCompilation_finish(Some(&mut compilation))), [0, BAD_STATE]);
    assert_eq!(ANeuralNetworksCompilation_setPreference(Some(&mut compilation), 0), BAD_STATE);
}

#[test]
fn shapes_that_do_not_fit_fail_the_compilation() {
    let mut model = model(&[(FLOATS, &[2]), (FLOATS, &[3])]);
    assert_eq!([operation(&mut model, RELU, &[0], &[1]), identify(&mut model, &[0], &[1])], [0; 2]);
    assert_eq!(ANeuralNetworksModel_finish(Some(&mut model)), 0);
    assert_eq!(ANeuralNetworksCompilation_finish(Some(&mut compilation(Some(&model)).unwrap())), BAD_DATA);
}

#[test]
fn an_execution_refuses_bad_buffers_and_stays_usable() {
    let (file, x, mut y) = (file(8), [1f32, 2.0], [0f32; 2]);
    let (read_only, output) = (memory(8, READ, file.as_raw_fd(), 0).unwrap(), y.as_mut_ptr().cast());
    let mut run = execution(Some(&compile(sum(&[2]), &[0, 1], &[3]))).unwrap();
    // SAFETY: `x` and `y` outlive the event.
    unsafe {
        let codes = [
            input(&mut run, -1, None, &x),
            input(&mut run, 2, None, &x),
            input(&mut run, 0, None, &x[..1]),
            input(&mut run, 0, Some(&[1, 2]), &x),
            ANeuralNetworksExecution_setOutput(Some(&mut run), 1, None, output, 8),
            ANeuralNetworksExecution_setOutput(Some(&mut run), 0, None, output, 4),
            ANeuralNetworksExecution_setOutput(Some(&mut run), 0, Some(&typed(INTS, &[2])), output, 8),
            ANeuralNetworksExecution_setInputFromMemory(Some(&mut run), 0, None, Some(&read_only), 4, 8),
            ANeuralNetworksExecution_setOutputFromMemory(Some(&mut run), 0, None, Some(&read_only), 0, 8),
            start(Some(&mut run)).err().unwrap(),
        ];
        assert_eq!(codes, [BAD_DATA; 10]);
        assert_eq!([input(&mut run, 0, None, &x), input(&mut run, 1, None, &x)], [0; 2]);
        assert_eq!(ANeuralNetworksExecution_setOutput(Some(&mut run), 0, None, output, 8), 0);
        let done = start(Some(&mut run)).unwrap();
        assert_eq!([input(&mut run, 0, None, &x), start(Some(&mut run)).err().unwrap()], [BAD_STATE; 2]);
        ANeuralNetworksEvent_free(Some(done));
    }
    assert_eq!(y, [2.0, 4.0]);
}
