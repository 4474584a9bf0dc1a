/* Made by tools/coefficients_of_pow.py: change that, not this. It has the form of
 * ops/math/coefficients.h. A fixed coefficient has 126 places, and takes two words. */
#ifndef SAMEBITS_OPS_FUNCTION_POWER_COEFFICIENTS_H
#define SAMEBITS_OPS_FUNCTION_POWER_COEFFICIENTS_H

// clang-format off
/* log2(1 + u) / u, from -0.293 to 0.415, to 24 bits. */
SINGLE_COEFFICIENTS single_power_log2_slope[] = {
    0x1.fe3a64p-4f, -0x1.a6564p-3f, 0x1.b9de8ap-3f, -0x1.e9c7fap-3f, 0x1.26d952p-2f,
    -0x1.7158d2p-2f, 0x1.ec735cp-2f, -0x1.71547ap-1f, 0x1.715476p0f,
};

/* (2^f - 1) / f, from -0.501 to 0.501, to 25 bits. */
SINGLE_COEFFICIENTS single_power_exp2_slope[] = {
    0x1.41dcecp-13f, 0x1.5eff48p-10f, 0x1.3b2dbep-7f, 0x1.c6af9p-5f, 0x1.ebfbdcp-3f,
    0x1.62e43p-1f,
};

/* log2((1 + s) / (1 - s)) / s, of z = s^2, from 0 to 0.02944, to 52 bits. */
REAL_COEFFICIENTS real_power_log2_ratio[] = {
    0x1.f0f961642be92p-3, 0x1.0bbe5058987aep-2, 0x1.484f6f38b86acp-2,
    0x1.a61757859aa72p-2, 0x1.2776c515859cep-1, 0x1.ec709dc39dac1p-1,
    0x1.71547652b82fep1,
};

/* (2^f - 1) / f, from -0.5 to 0.5, to 43 bits. */
REAL_COEFFICIENTS real_power_exp2_slope[] = {
    0x1.b5342063a855fp-24, 0x1.63d003952b833p-20, 0x1.ffcc927a1197cp-17,
    0x1.4308ad8f71b39p-13, 0x1.5d87fe3c02f3p-10, 0x1.3b2ab7179c65ep-7,
    0x1.c6b08d7061966p-5, 0x1.ebfbdff824084p-3, 0x1.62e42fefa39efp-1,
};

/* Taylor's series of log2((1 + s) / (1 - s)) / s, in s^2 up to 0.02944. */
FIXED_COEFFICIENTS fixed_log2_ratio[] = {
    0x041a89d918cd54fe, 0x7bb360af4c4a9afd,
    0x044b6695cc8f70c2, 0xe0b5c4700271cbdf,
    0x048107afd689f323, 0xcc73b50b53bc07c5,
    0x04bc28e6cdd93aaf, 0x7b0a0d1909426411,
    0x04fdae926a45d612, 0xe9794c1378766979,
    0x0546b13bb22c91d9, 0x7a78ea05f45febd8,
    0x05988d6ddc00b9b8, 0x1d0be0ef0af15efc,
    0x05f4f9a67ed77b60, 0xe51d294087851289,
    0x065e2559b3ba3470, 0x67ac69e3e05074ea,
    0x06d6e5bf29563852, 0xce2af6797f270251,
    0x0762f8205fd7ff63, 0xab76146ebc864a2e,
    0x080766bf04010a77, 0x77969bc6475a50a2,
    0x08cb27637e4a486a, 0x76c98609ec9fde68,
    0x09b81e0fa687ff32, 0x4d65793363d91e3d,
    0x0adcd64dba1f86a1, 0xa1cbc3b1e810c771,
    0x0c4f9d8b4a67fefb, 0x731a220de4dfd0f8,
    0x0e347ab4698bb00e, 0x711e274b1bc72c32,
    0x10c9a84994022d28, 0x5723a2cd20d41cf5,
    0x1484b13d7c02a8f8, 0x6a80e36c7d7506f3,
    0x1a61762a7aded93f, 0x645c921dc5df9b38,
    0x24eed8a1df37fcf2, 0x594e6629ae9f72e8,
    0x3d8e13b87407fae9, 0x3f82aa45785f14d8,
    0xb8aa3b295c17f0bb, 0xbe87fed0691d3e89,
};

/* Taylor's series of 2^f, from 0 to 1. */
FIXED_COEFFICIENTS fixed_exp2[] = {
    0x0000000000000000, 0x0000000000002610,
    0x0000000000000000, 0x000000000006019a,
    0x0000000000000000, 0x0000000000e9f5e1,
    0x0000000000000000, 0x000000002247dfb3,
    0x0000000000000000, 0x00000004d46abdb3,
    0x0000000000000000, 0x000000a73a8aee4c,
    0x0000000000000000, 0x000015acfad3701e,
    0x0000000000000000, 0x0002aff8af07c139,
    0x0000000000000000, 0x00516b312d4144d6,
    0x0000000000000000, 0x092d3f65c1ae326d,
    0x0000000000000000, 0xfb8bb5eda1b4aeba,
    0x0000000000000019, 0x8444b41c25a7d562,
    0x0000000000000271, 0xd135cf3f16724720,
    0x000000000000386d, 0xd087608043ccf62b,
    0x000000000004c525, 0x93561e2a5cfc50d9,
    0x0000000000605864, 0xc59b43e58a06b0c0,
    0x00000000070ef594, 0x3f0a6178ad5a1f86,
    0x000000007a32b1cd, 0x46ec9303d5e65792,
    0x00000007933d4562, 0xe3b27dbf687654ba,
    0x0000006d494f4e57, 0x9f0f6929c39693fe,
    0x0000058b0088e972, 0x08ff63ff981b69df,
    0x00003ff97f8b1161, 0x8d0d62a3990fb1cd,
    0x0002861225f0d8f0, 0xede9615130d64684,
    0x0015d87fe78a6731, 0x10717f69a514bec3,
    0x009d955b7dd273b9, 0x4e65df05a9f75628,
    0x038d611ae09417f1, 0x6674ec576657a5be,
    0x0f5fdeffc162c754, 0x378b583764b9afe5,
    0x2c5c85fdf473de6a, 0xf278ece600fcbdac,
    0x4000000000000000, 0x0000000000000000,
};
// clang-format on

#endif
