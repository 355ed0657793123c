foreach model : ['abandon', 'credit', 'lock', 'order', 'pscw', 'revoke', 'visit']
  test('model-' + model, find_program('test_models'), args: model,
    suite: model in ['credit', 'pscw'] ? ['models', 'full'] : 'models', protocol: 'tap', timeout: 300,
  )
endforeach

foreach model : ['credit', 'lock', 'order', 'pscw']
  test('model-' + model + '-full', find_program('test_models'), args: model + '_at_length',
    suite: 'full', protocol: 'tap', timeout: 1800,
  )
endforeach
