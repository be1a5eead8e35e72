
// Four channels of the pixel at `at`. VECTOR says that they are one aligned vector; otherwise, past the last channel,
// the last is read again.
INLINE input4_t read_channels(Bytes input, int at, int channel, int channels, int stride) {
#if VECTOR
    return read4_input(input, at + channel);
#else
    const int4 i = at + min(channel + (int4)(0, 1, 2, 3), (int4)(channels - 1)) * stride;
    return READ_FOUR(input, i);
#endif
}

