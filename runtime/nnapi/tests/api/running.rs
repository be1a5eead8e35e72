//! What Android's single-operation vectors leave out.

use std::{
    os::{fd::AsRawFd, unix::fs::FileExt},
    thread,
};

use neuralnetworks::*;

use crate::client::*;

#[test]
fn memory_holds_constants_inputs_and_outputs_after_everything_is_freed() {
    let (file, bytes) = (tempfile::tempfile().unwrap(), |values: &[f32]| {
        values.iter().flat_map(|value| value.to_ne_bytes()).collect::<Vec<_>>()
    });
    file.write_all_at(&bytes(&[10.0, 20.0, 1.0, 2.0, 0.0, 0.0]), 5).unwrap();
    let (memory, mut model) = (memory(24, READ_WRITE, file.try_clone().unwrap().as_raw_fd(), 5).unwrap(), sum(&[2]));
    // SAFETY: nothing else uses the file until the event is waited for.
    let done = unsafe {
        assert_eq!(ANeuralNetworksModel_setOperandValueFromMemory(Some(&mut model), 1, Some(&memory), 0, 8), 0);
        let compilation = compile(model, &[0], &[3]);
        let mut run = execution(Some(&compilation)).unwrap();
        ANeuralNetworksCompilation_free(Some(compilation));
        assert_eq!(ANeuralNetworksExecution_setInputFromMemory(Some(&mut run), 0, None, Some(&memory), 8, 8), 0);
        assert_eq!(ANeuralNetworksExecution_setOutputFromMemory(Some(&mut run), 0, None, Some(&memory), 16, 8), 0);
        ANeuralNetworksMemory_free(Some(memory));
        let done = start(Some(&mut run)).unwrap();
        ANeuralNetworksExecution_free(Some(run));
        done
    };
    assert_eq!(ANeuralNetworksEvent_wait(Some(&done)), 0);
    let mut written = [0; 8];
    file.read_exact_at(&mut written, 21).unwrap();
    assert_eq!(written[..], bytes(&[11.0, 22.0]));
}

#[test]
fn threads_share_a_compilation_with_weights_of_their_own() {
    let mut model = model(&[(FLOATS, &[1, 2]), (FLOATS, &[1, 2]), (FLOATS, &[1]), (INT, &[]), (FLOATS, &[1, 1])]);
    assert_eq!([set(&mut model, 3, &[0]), operation(&mut model, FULLY_CONNECTED, &[0, 1, 2, 3], &[4])], [0; 2]);
    let compilation = &*compile(model, &[0, 1, 2], &[4]);
    thread::scope(|scope| {
        for weight in (0..6u8).map(f32::from) {
            scope.spawn(move || {
                for x in (0..5u8).map(f32::from) {
                    let y = run(compilation, &[&[x, 1.0], &[weight, 2.0], &[0.5]], None, 1);
                    assert_eq!(y, Ok(vec![x * weight + 2.5]));
                }
            });
        }
    });
}

#[test]
fn executions_give_the_unknown_dimensions() {
    let (compilation, x) = (compile(sum(&[0]), &[0, 1], &[3]), [1f32, 2.0, 3.0]);
    assert_eq!(input(&mut execution(Some(&compilation)).unwrap(), 0, None, &x), BAD_DATA);
    assert_eq!(run(&compilation, &[&x[..2]; 2], Some(&[2]), 2), Ok(vec![2f32, 4.0]));
    assert_eq!(run::<_, f32>(&compilation, &[&x[..]; 2], Some(&[3]), 2), Err(BAD_DATA));
    assert_eq!(run(&compilation, &[&x[..]; 2], Some(&[3]), 3), Ok(vec![2f32, 4.0, 6.0]));
}

#[test]
fn relaxed_precision_keeps_inner_tensors_as_halves() {
    let through_two_layers = |relax| {
        let matrix = (FLOATS, &[1, 1][..]);
        let mut model = model(&[matrix, matrix, (FLOATS, &[1]), (INT, &[]), matrix, matrix]);
        assert_eq!([set(&mut model, 1, &[1f32]), set(&mut model, 2, &[0f32]), set(&mut model, 3, &[0])], [0; 3]);
        assert_eq!([(0, 4), (4, 5)].map(|(x, y)| operation(&mut model, FULLY_CONNECTED, &[x, 1, 2, 3], &[y])), [0; 2]);
        assert_eq!(ANeuralNetworksModel_relaxComputationFloat32toFloat16(Some(&mut model), relax), 0);
        run(&compile(model, &[0], &[5]), &[&[2048.25f32]], None, 1)
    };
    assert_eq!([false, true].map(through_two_layers), [Ok(vec![2048.25f32]), Ok(vec![2048.0])]);
}

#[test]
fn operations_in_any_order_pass_between_the_device_and_the_host() {
    let (matrix, pair) = ((FLOATS, &[2, 2][..]), (INTS, &[2][..]));
    let mut model =
        model(&[matrix, matrix, pair, pair, matrix, (BYTES, &[2]), matrix, (FLOATS, &[2]), (INT, &[]), matrix]);
    let codes = [
        set(&mut model, 2, &[9, 8]),
        set(&mut model, 3, &[7, 9]),
        set(&mut model, 7, &[0f32, 0.5]),
        set(&mut model, 8, &[0]),
        // The weights are computed on the device, from what the host has looked up.
        operation(&mut model, FULLY_CONNECTED, &[0, 6, 7, 8], &[9]),
        operation(&mut model, ADD, &[4, 4, 8], &[6]),
        operation(&mut model, HASHTABLE_LOOKUP, &[2, 3, 1], &[4, 5]),
        operation(&mut model, RELU, &[0], &[1]),
    ];
    assert_eq!(codes, [0; 8]);
    let compilation = compile(model, &[0], &[9]);
    assert_eq!(run(&compilation, &[&[1f32, 2.0, -3.0, 4.0]], None, 4), Ok(vec![16f32, 0.5, 32.0, 0.5]));
    assert_eq!(run(&compilation, &[&[1f32, 2.0, 3.0, 4.0]], None, 4), Ok(vec![22f32, 0.5, 50.0, 0.5]));
}

#[test]
fn omitted_axes_have_defaults() {
    let mut model = model(&[(FLOATS, &[2, 1, 3]), (INTS, &[0]), (FLOATS, &[2, 3]), (FLOATS, &[3, 2])]);
    assert_eq!([set::<i32>(&mut model, 1, &[]), operation(&mut model, SQUEEZE, &[0, 1], &[2])], [0; 2]);
    assert_eq!(operation(&mut model, TRANSPOSE, &[2, 1], &[3]), 0);
    let y = run(&compile(model, &[0], &[3]), &[&[1f32, 2.0, 3.0, 4.0, 5.0, 6.0]], None, 6);
    assert_eq!(y, Ok(vec![1f32, 4.0, 2.0, 5.0, 3.0, 6.0]));
}

/// The fingerprint takes another path for each range of lengths.
#[test]
fn a_negative_weight_flips_the_bits_of_a_projection_of_any_width() {
    for width in [1, 10, 20, 50, 200] {
        let project = |weight: f32| {
            let mut model = model(&[(FLOATS, &[2, 2]), (BYTES, &[1, width]), (FLOATS, &[1]), (INT, &[]), (INTS, &[4])]);
            assert_eq!([set(&mut model, 0, &[0.1f32, -2.0, 3.0, 0.4]), set(&mut model, 2, &[weight])], [0; 2]);
            assert_eq!([set(&mut model, 3, &[2]), operation(&mut model, LSH_PROJECTION, &[0, 1, 2, 3], &[4])], [0; 2]);
            run::<u8, i32>(&compile(model, &[1], &[4]), &[&vec![251; width as usize]], None, 4).unwrap()
        };
        assert_eq!(project(1.0), project(-1.0).iter().map(|bit| 1 - bit).collect::<Vec<_>>());
    }
}
