/* Made by tools/coefficients.py: change that, not this. A polynomial starts with its highest power,
 * and a coefficient of Pairs takes two places. The bits are those of the relative error, before the
 * coefficients are rounded. Each fit is exact at 0. */
#ifndef SAMEBITS_OPS_MATH_COEFFICIENTS_H
#define SAMEBITS_OPS_MATH_COEFFICIENTS_H

// clang-format off
/* A tail is what the constant before it leaves out. */
#define LN2 0x1.62e42fefa39efp-1
#define LN2_TAIL 0x1.abc9e3b39803fp-56
#define SHORT_LN2 0x1.62e42fefa38p-1
#define SHORT_LN2_TAIL 0x1.ef35793c7673p-45
#define LOG2_E 0x1.71547652b82fep0
#define SINGLE_LN2 0x1.62e43p-1f
#define SINGLE_LOG2_E 0x1.715476p0f
#define SINGLE_INVERSE_PI 0x1.45f306p-2f
#define SINGLE_INVERSE_PI_TAIL 0x1.b9391p-27f

/* 2^f, from -0.5 to 0.5, to 51 bits. */
REAL_COEFFICIENTS real_exp2[] = {
    0x1.e3aff8997af56p-28, 0x1.b673567952c4ep-24, 0x1.62c1442937b45p-20,
    0x1.ffcb56aaa97e2p-17, 0x1.4309126cf0156p-13, 0x1.5d87fe9c856dap-10,
    0x1.3b2ab6fbd6d55p-7, 0x1.c6b08d703d649p-5, 0x1.ebfbdff82c42dp-3,
    0x1.62e42fefa3a17p-1, 0x1p0,
};

/* (2^f - 1) / f, from -0.5 to 0.5, to 43 bits. */
REAL_COEFFICIENTS real_exp2_slope[] = {
    0x1.b5342063a855fp-24, 0x1.63d003952b833p-20, 0x1.ffcc927a1197cp-17,
    0x1.4308ad8f71b39p-13, 0x1.5d87fe3c02f3p-10, 0x1.3b2ab7179c65ep-7,
    0x1.c6b08d7061966p-5, 0x1.ebfbdff824084p-3, 0x1.62e42fefa39efp-1,
};

/* (e^r - 1) / r, from -0.35 to 0.35, to 80 bits. */
REAL_COEFFICIENTS pair_exp_slope[] = {
    0x1.af39854bf8e84p-41, 0x1.a07edc9b489acp-96,
    0x1.945d3aa067f6p-37, 0x1.64f482f26b149p-91,
    0x1.61243efdc21f5p-33, -0x1.a2e3c80f2779cp-88,
    0x1.1eed6a9dd0899p-29, 0x1.b8f2e0388881p-83,
    0x1.ae645685bcdd6p-26, -0x1.5b147d91cac72p-82,
    0x1.27e4fb7e594cbp-22, 0x1.167be1e62fab9p-77,
    0x1.71de3a556bcedp-19, -0x1.f26500e66143ap-73,
    0x1.a01a01a018a42p-16, 0x1.906640b3d60f2p-71,
    0x1.a01a01a01a01bp-13, 0x1.05f21d57f17edp-69,
    0x1.6c16c16c16c19p-10, 0x1.b174f31e68c07p-71,
    0x1.1111111111111p-7, 0x1.104c8534f82cap-63,
    0x1.5555555555555p-5, 0x1.5484785849988p-59,
    0x1.5555555555555p-3, 0x1.555557e9bc3e6p-57,
    0x1p-1, 0x1.5ee4dd12f14dap-76,
    0x1p0, -0x1.bccf9ce1f2cafp-176,
};

/* (e^r - 1) / r, from -0.347 to 0.347, to 25 bits. */
SINGLE_COEFFICIENTS single_exp_slope[] = {
    0x1.6ac4b8p-10f, 0x1.1235cep-7f, 0x1.55589ap-5f, 0x1.555498p-3f, 0x1.fffffap-2f,
    0x1p0f,
};

/* tanh(x) / x, of s = x^2, from 0 to 21.4, to 24 bits. */
SINGLE_COEFFICIENTS single_tanh_slope_numerator[] = {
    0x1.6cb3p-18f, 0x1.4e078ep-9f, 0x1.01c9e8p-3f, 0x1p0f,
};
SINGLE_COEFFICIENTS single_tanh_slope_denominator[] = {
    0x1.6cb684p-13f, 0x1.6d1b94p-6f, 0x1.d63a3ap-2f, 0x1p0f,
};

/* (log(1 + r) - r) / r^2, from -0.03125 to 0.03125, to 43 bits. */
REAL_COEFFICIENTS real_log_curve[] = {
    -0x1.005f6dbf4f4ap-3, 0x1.24f59f33324bap-3, -0x1.555548140a786p-3,
    0x1.99998d3fdeef3p-3, -0x1.0000000041ffep-2, 0x1.5555555586559p-2,
    -0x1p-1,
};

/* log(1 + r) / r, from -0.293 to 0.415, to 22 bits. */
SINGLE_COEFFICIENTS single_log_slope[] = {
    -0x1.9b77cp-4f, 0x1.4ba39cp-3f, -0x1.61808ap-3f, 0x1.97aaap-3f, -0x1.ff5f9cp-3f,
    0x1.55590cp-2f, -0x1.00007ep-1f, 0x1p0f,
};

/* log c, then 1 / c, for a c near the middle of each interval of logarithm.h. */
REAL_TABLE interval_middles[][16] = {{
    -0x1.2697fffffa8p-2, -0x1.f98fffff278p-3, -0x1.a93fffffdbp-3,
    -0x1.5bf7ffff668p-3, -0x1.1177ffffcd8p-3, -0x1.932ffffd1ep-4,
    -0x1.085ffffe3cp-4, -0x1.041ffffe48p-5, 0x0p0,
    0x1.f0a0000012p-5, 0x1.e2700001b6p-4, 0x1.5ff00001abp-3,
    0x1.c90000008d8p-3, 0x1.1674000002p-2, 0x1.461800001a4p-2,
    0x1.739c00000bcp-2,
}, {
    0x1.5555f4f9b442p0, 0x1.47adcbb66b533p0, 0x1.3b13df6af6accp0,
    0x1.2f68e28fdeb61p0, 0x1.249227fb0d325p0, 0x1.1a7b2df1257ecp0,
    0x1.11117f3e3e407p0, 0x1.0842645dfb5bfp0, 0x1p0,
    0x1.e1e20fc3d540cp-1, 0x1.c71c7efc8da8p-1, 0x1.af290ef4802ffp-1,
    0x1.99997f4b6cdf1p-1, 0x1.8619104748cfap-1, 0x1.745d5baf2d702p-1,
    0x1.642d0aede751p-1,
}};

/* sin(pi f) / f, of s = f^2, from 0 to 0.251, to 43 bits. */
REAL_COEFFICIENTS real_sin_slope[] = {
    0x1.d5173fe3ab7e2p-12, -0x1.e29a253e2e78ap-8, 0x1.50770b2029a3dp-4,
    -0x1.32d2c9acbc4bp-1, 0x1.466bc66f0b005p1, -0x1.4abbce624d66p2,
    0x1.921fb54442d18p1,
};

/* sin(pi f) / f, of s = f^2, from 0 to 0.251, to 80 bits. */
REAL_COEFFICIENTS pair_sin_slope[] = {
    0x1.209764d19890ep-31, -0x1.844f8b7ec97eep-85,
    -0x1.8a1aea3d845cfp-26, 0x1.542b4015b3ed2p-81,
    0x1.aaebce6ce2efbp-21, -0x1.2cb7e8f681d1p-75,
    -0x1.6fadb94a288e8p-16, 0x1.2937e35154c26p-70,
    0x1.e8f434ceb2f44p-12, -0x1.d0df7cdbcc52cp-66,
    -0x1.e3074fde8686cp-8, -0x1.3fa91dc3198bbp-62,
    0x1.50783487ee768p-4, -0x1.cf3f67f4789e7p-58,
    -0x1.32d2cce62bd86p-1, 0x1.6dbd5950dd9cep-55,
    0x1.466bc6775aae2p1, -0x1.6e8d7d99932cdp-54,
    -0x1.4abbce625be53p2, 0x1.055164a7d337dp-52,
    0x1.921fb54442d18p1, 0x1.1a62633145c07p-53,
};

/* sin(pi f) / f, of s = f^2, from 0 to 0.251, to 27 bits. */
SINGLE_COEFFICIENTS single_sin_slope[] = {
    0x1.3e13e8p-4f, -0x1.32543p-1f, 0x1.46690cp1f, -0x1.4abbc4p2f, 0x1.921fb6p1f,
};

/* The bits of 1 / pi that matter to sine.h, by exponent: the heads, then the tails. */
REAL_TABLE inverse_pi[][16] = {{
    0x1.45f306dc9c882p-2, 0x1.45f306dc9c882p-2, 0x1.f306dc9c882a5p-10,
    0x1.b9391054a7f09p-27, 0x1.1054a7f09d5f4p-43, 0x1.4fe13abe8fa9ap-60,
    0x1.3abe8fa9a6eep-76, 0x1.a3ea69bb81b6cp-90, 0x1.45f306dc9c882p-2,
    0x1.45f306dc9c882p-2, 0x1.45f306dc9c882p-2, 0x1.45f306dc9c882p-2,
    0x1.45f306dc9c882p-2, 0x1.45f306dc9c882p-2, 0x1.45f306dc9c882p-2,
    0x1.45f306dc9c882p-2,
}, {
    0x1.4a7f09d5f47d5p-55, 0x1.4a7f09d5f47d5p-55, 0x1.fc2757d1f534ep-65,
    0x1.abe8fa9a6ee07p-80, 0x1.f534ddc0db629p-97, 0x1.bb81b6c52b328p-114,
    0x1.b6c52b3278872p-130, 0x1.4acc9e21c821p-144, 0x1.4a7f09d5f47d5p-55,
    0x1.4a7f09d5f47d5p-55, 0x1.4a7f09d5f47d5p-55, 0x1.4a7f09d5f47d5p-55,
    0x1.4a7f09d5f47d5p-55, 0x1.4a7f09d5f47d5p-55, 0x1.4a7f09d5f47d5p-55,
    0x1.4a7f09d5f47d5p-55,
}};

/* erf(x) / x, of s = x^2, from 0 to 15.4, to 42 bits. */
REAL_COEFFICIENTS real_erf_slope_numerator[] = {
    -0x1.02148bcf5d1acp-34, -0x1.8652c92b977ffp-29, 0x1.ae55bdb2d7edbp-21,
    0x1.0f3993fbbd7a3p-16, 0x1.f31a3d9a859e3p-12, 0x1.07cdea1d20ba9p-8,
    0x1.c5e1758bf1ecep-5, 0x1.6d00cbb5ef408p-3, 0x1.20dd750429b6dp0,
};
REAL_COEFFICIENTS real_erf_slope_denominator[] = {
    -0x1.255ff6b044383p-30, 0x1.3db5a814e6b5cp-24, 0x1.043c0e3951845p-18,
    0x1.8ff7d6c6c9f87p-14, 0x1.8760841446d6ep-10, 0x1.04015973d5b28p-6,
    0x1.ce483ad600472p-4, 0x1.f7123538bf841p-2, 0x1p0,
};

/* erf(x) / x, of s = x^2, from 0 to 15.4, to 79 bits. */
REAL_COEFFICIENTS pair_erf_slope_numerator[] = {
    0x1.6ccc9857c58edp-61, -0x1.c363c274f7254p-115,
    0x1.f3424edab23fdp-52, -0x1.8ba16cd9cadccp-106,
    0x1.948bfd87a2cecp-45, 0x1.a2e7fbda8057ap-100,
    0x1.e143c2261aa77p-39, 0x1.cfbcd6d2647dap-93,
    0x1.338129118d746p-33, 0x1.50192985f0e2bp-87,
    0x1.7b35df21309f9p-28, 0x1.d6e0b5ffe12b7p-82,
    0x1.1201fca427bbdp-23, -0x1.9314d85a09cdep-79,
    0x1.b17cb73b79484p-19, 0x1.e254f754858acp-73,
    0x1.75a723eca870dp-15, 0x1.be9243bd09405p-70,
    0x1.8bcc60446a9a3p-11, 0x1.4d518036eb6abp-65,
    0x1.7a455963eac3bp-8, -0x1.94883d300bb0ep-63,
    0x1.ffccec40b470bp-5, -0x1.bac9bf003373cp-60,
    0x1.98ac6da1dbd8fp-3, -0x1.aa1d9cd82d6a5p-60,
    0x1.20dd750429b6dp0, 0x1.1ae3a914fed8p-56,
};
REAL_COEFFICIENTS pair_erf_slope_denominator[] = {
    0x1.c5be11fa1a56cp-56, -0x1.8cca400fc80ebp-112,
    0x1.5a89c3a9c1747p-48, 0x1.0daf74ba8dd14p-102,
    0x1.d3f8d40edc802p-42, 0x1.a8b225ff155d7p-97,
    0x1.91e33e3f98781p-36, -0x1.f1ace24351aa7p-93,
    0x1.f2919f9f72b12p-31, -0x1.ed7eee2ec289cp-85,
    0x1.d966ead106efep-26, 0x1.3cc1ee4387429p-80,
    0x1.61a7676f5a6b5p-21, -0x1.e05a2619efed2p-80,
    0x1.a3f33b16f525fp-17, 0x1.f109d520bcc4fp-71,
    0x1.8b41d6dbfc33ep-13, -0x1.5b51640c19754p-68,
    0x1.226dcc3c08372p-9, 0x1.d2e5590f74dc1p-65,
    0x1.4306bc9e72b9ep-6, 0x1.af65c22fe538ap-60,
    0x1.00dfcd995b041p-3, -0x1.209cfffdb1355p-57,
    0x1.053606db4d411p-1, 0x1.caec81efeb97ap-55,
    0x1p0, 0x0p0,
};

/* erf(x) / x, of s = x^2, from 0 to 6.9, to 21 bits. */
SINGLE_COEFFICIENTS single_erf_slope_numerator[] = {
    -0x1.018cap-12f, 0x1.2c6c26p-5f, 0x1.e7d06p-4f, 0x1.20dd76p0f,
};
SINGLE_COEFFICIENTS single_erf_slope_denominator[] = {
    -0x1.dca6f8p-14f, 0x1.8aa97ep-8f, 0x1.429c8ap-4f, 0x1.c16aeep-2f, 0x1p0f,
};

/* e^(a^2 / 2) erfc(a / sqrt 2) / 2, from 0 to 14.5, to 45 bits. */
REAL_COEFFICIENTS real_normal_tail_numerator[] = {
    0x1.0b59b9f9345d5p-15, 0x1.565adaffe6165p-11, 0x1.a3967d5720bd1p-8,
    0x1.3a79e688d6e97p-5, 0x1.35da9ac05871fp-3, 0x1.9271b807fa07dp-2,
    0x1.42cec4624fee2p-1, 0x1p-1,
};
REAL_COEFFICIENTS real_normal_tail_denominator[] = {
    0x1.4f12fc1a95248p-14, 0x1.ad140575a59e1p-10, 0x1.083f2583bada5p-6,
    0x1.90d756e651117p-4, 0x1.949dfefdfe732p-2, 0x1.13fae61d98489p0,
    0x1.edc291ba984a3p0, 0x1.0788770077feep1, 0x1p0,
};

/* e^(a^2 / 2) erfc(a / sqrt 2) / 2, from 0 to 14.5, to 78 bits. */
REAL_COEFFICIENTS pair_normal_tail_numerator[] = {
    0x1.74154ad9337cep-29, 0x1.f9eb5bb1c8173p-83,
    0x1.faaf244e9bfc8p-24, 0x1.b58aa8cc83796p-79,
    0x1.50771aa9f3f7cp-19, 0x1.e2c3cc821f47ep-77,
    0x1.1e597b1670985p-15, 0x1.ebb3ad3ac293fp-69,
    0x1.5a6a9d91878b3p-12, 0x1.98271e4efc0f1p-70,
    0x1.38faeaada96a5p-9, -0x1.3c8e933a733b1p-63,
    0x1.b08178f0b78efp-7, 0x1.84c38e76dacaap-62,
    0x1.cc80df35a942bp-5, 0x1.23303e5314b75p-59,
    0x1.776c4f379ab9cp-3, 0x1.052baac454071p-61,
    0x1.ca7b9fc30220bp-2, -0x1.f38b83041011dp-56,
    0x1.90506f8ffc0a5p-1, -0x1.f7231fc93b864p-55,
    0x1.c51b650ab7815p-1, 0x1.89404f90bc068p-55,
    0x1p-1, 0x1.b16d20b60b689p-172,
};
REAL_COEFFICIENTS pair_normal_tail_denominator[] = {
    0x1.d2564c473525fp-28, 0x1.08f38a523d39ap-83,
    0x1.3d84676685fp-22, 0x1.da0495a7faad6p-77,
    0x1.a626ed938406ap-18, 0x1.4e5c2f69ff46p-72,
    0x1.68205009bdaccp-14, 0x1.68663960b458bp-68,
    0x1.b574bf5661bcdp-11, 0x1.e77668ef8c3e3p-66,
    0x1.8dd4ce387259fp-8, -0x1.8cb275c5f7115p-65,
    0x1.15b6daa719236p-5, 0x1.4d4b056402cadp-59,
    0x1.2c7dd2ecad243p-3, -0x1.11a183a51d45ep-57,
    0x1.f6c51e8c6fad2p-2, 0x1.fd5fc7dd6a388p-56,
    0x1.4088610073d83p0, 0x1.05e6c1a3f4a12p-56,
    0x1.2e34bd0d45c23p1, -0x1.10ec88801dd76p-53,
    0x1.8e68711e84cbp1, 0x1.9f3f2ec7089c2p-55,
    0x1.48aec754ac99fp1, -0x1.5c9f6f01c5215p-54,
    0x1p0, 0x0p0,
};

/* e^(a^2 / 2) erfc(a / sqrt 2) / 2, from 0 to 13.75, to 21 bits. */
SINGLE_COEFFICIENTS single_normal_tail_numerator[] = {
    0x1.14484cp-6f, 0x1.e6a68cp-4f, 0x1.716f7p-2f, 0x1p-1f,
};
SINGLE_COEFFICIENTS single_normal_tail_denominator[] = {
    0x1.5a4fc2p-5f, 0x1.30bf7ep-2f, 0x1.e66ffp-1f, 0x1.84f904p0f, 0x1p0f,
};
// clang-format on

#endif
