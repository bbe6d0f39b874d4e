db:
    value: ENC[AES256_GCM,data:SPNoOwO6IbSY+U/WQoDg6vo=,iv:fRzHc19gB10PbTv0DYw1grzp7ggjNgmBH4KFnwINOWE=,tag:zgeYgBRYNOeRfaO3xf976g==,type:str]
region_unencrypted: plain-region
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSB1Qnhpb3MvcXJXNFZUOXRo
            a1JMb01WeTBTMHUzRWR3K003M3lkbURWQ3pRCjNZZTcybDAzRDAzTmkvSXFrTThI
            RGpvZ3U5RG1nZXBRUmFJRnNlRHZFTDAKLS0tIEtmTmlmMjRCdjlUcTN2Njd3QXFt
            WkxlS2ExSHpwN0VIRnlRd2xNaUhaUVUKsJHnqch4mElxWCqoN5np29RcT4H0aNdZ
            gRB+ddDeuTwzGDj5EvCQY0vvB9x3fVN67AYffLHHnjGXZVf2dQLtSw==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1zxg9kv6v9juzs0rp46drt36p8kmzp4fh2d793d054lsslhrcnp8q6g39fv
    lastmodified: "2026-12-30T03:26:28Z"
    mac: ENC[AES256_GCM,data:ftiA2fwg+uxKTszC0FkpwpXb2LRGnT03s7ka9mZxbGsPDRXqQ5duHbPpnc/HuinBJr3uiXjerZGXombgTubF/PfJcRiHPHmvOroTf2jOze1/GMFghS53qs87xgxWFps+MDfJjRbVSEvN075iEnxD471B7/uYeS7ANe3fY8vHI50=,iv:Xu5FzIm5b+WfKhn3IMqQ5tBCKe5l++L27Jlc8097+oc=,tag:HkXYHKIL12TVLKwSo83QHA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.1
