# What Kingfisher's own rules leave out: half of an AWS pair, and keys of no known provider.
rules:
  - name: AWS access key ID
    id: stepscope.aws-key-id
    pattern: \b((?:AKIA|ASIA)[A-Z0-9]{16})\b
    min_entropy: 2.5
    confidence: medium

  - name: API key
    id: stepscope.sk-key
    pattern: \b(sk-[A-Za-z0-9_-]{32,})
    min_entropy: 4.0
    confidence: medium
    pattern_requirements: { min_digits: 1, min_uppercase: 1, min_lowercase: 1 }

  - name: Key or token in a setting
    id: stepscope.named-key
    pattern: |
      (?xi)
      (?:(?:api|access|secret|private|auth)[_-]?key|secret|token)
      ["']?[\x20\t]{0,3}[:=][\x20\t]{0,3}["']?
      ([a-z0-9+/_-]{20,}={0,2})(?:["'\s,;&]|$)
    min_entropy: 3.5
    confidence: medium
    pattern_requirements: { min_digits: 2 }

  - name: Password in a setting
    id: stepscope.named-password
    pattern: |
      (?xi)
      (?:password|passwd|passphrase)
      ["']?[\x20\t]{0,3}[:=][\x20\t]{0,3}["']?
      ([a-z0-9!\#$%*+/?@^_~-]{8,})(?:["'\s,;&]|$)
    min_entropy: 2.7
    confidence: medium
    pattern_requirements: { min_digits: 1, min_lowercase: 1 }

  - name: Authorization header
    id: stepscope.authorization
    pattern: |
      (?xi)
      authorization["']?[\x20\t]{0,3}[:=][\x20\t]{0,3}["']?(?:bearer|basic|token)\x20
      ([a-z0-9+/._~-]{16,}={0,2})
    min_entropy: 3.5
    confidence: medium
    pattern_requirements: { min_digits: 1 }
