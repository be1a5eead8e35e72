
// Four channels of the pixel at `at`. VECTOR says that they are one aligned vector; otherwise, past the last channel,
// the last is read again.
#if VECTOR
#define READ_CHANNELS(at, channel, channels, stride) load4_input((at) + (channel))
#else
#define READ_CHANNEL(at, channel, channels, stride) load_input((at) + min(channel, (channels) - 1) * (stride))
#define READ_CHANNELS(at, channel, channels, stride)                                                                   \
    FOUR(input4_t, READ_CHANNEL(at, channel, channels, stride), READ_CHANNEL(at, channel + 1, channels, stride),       \
         READ_CHANNEL(at, channel + 2, channels, stride), READ_CHANNEL(at, channel + 3, channels, stride))
#endif

